import json
import subprocess
import sys
from pathlib import Path

import pytest

from prisim.errors import InputError
from prisim.workflows.catalogue import read_job

ROOT = Path(__file__).parents[2]


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "prisim", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "simulate" in done.stdout
    assert "typer" in loaded
    assert not loaded & {"torch", "ray", "numpy", "polars", "pydantic"}


@pytest.mark.parametrize("file", sorted((ROOT / "jobs").glob("*.yaml")), ids=lambda file: file.stem)
def test_every_job_file_is_valid_and_its_resolved_spec_reads_back(file):
    job = read_job(file)
    assert job.parse(job.plain(), "stored") == job


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: experimnt", "Did you mean 'experiment'"),
        ("kind: experiment\nclasifiers: [cnn]", "did you mean 'classifiers'"),
        ("kind: experiment\nclassifiers: [cn]", "Did you mean 'cnn'"),
        ("kind: experiment\nclassifiers: [cnn, cnn]", "give each a label"),
        ("kind: experiment\nclassifiers: [{name: cnn, label: ../up}]", "label"),
        ("kind: experiment\ntraining: {epochs: 0}", "training: epochs"),
        ("kind: experiment\ndata: {scenario: mixture}", "not a mixture"),
        ("kind: experiment\nresources: {train_workers: 100}", "too small for 100 workers"),
        ("kind: experiment\nname: a\nname: b", "'name' is set twice"),
        ("kind: [", "not valid YAML"),
        ("", "key: value"),
    ],
)
def test_a_bad_spec_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "job.yaml").write_text(text)
    with pytest.raises(InputError, match=rf"job\.yaml.*{message}"):
        read_job(tmp_path / "job.yaml")


def test_bad_input_exits_2_with_one_line_and_debug_shows_more(cli, tmp_path):
    done = cli("run", "absent.yaml", status=2)
    assert (done.stdout, done.stderr) == (
        "",
        "Error: Cannot read absent.yaml: No such file or directory.\n",
    )
    assert "Traceback" in cli("run", "absent.yaml", "--debug", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_short_forms_build_specs_and_a_dry_run_writes_nothing(cli, tmp_path):
    options = ["--over", "filters.0=[8, 16]", "--epochs", 3, "--set", "data.seed=7"]
    spec = json.loads(cli("sweep", *options, "--dry-run", "--json").stdout)["spec"]
    assert spec["search"]["space"] == {"filters.0": [8, 16]}
    assert (spec["classifier"]["epochs"], spec["data"]["seed"]) == (3, 7)
    assert not list(tmp_path.iterdir())
