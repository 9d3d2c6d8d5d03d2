"""The manual's examples, as printed. Those of extending.md have tests of their own."""

import re
import shlex
import shutil
from pathlib import Path

import polars as pl
import pyarrow.parquet
import pytest
import scipy.io
from typer.testing import CliRunner

import prisim
from docs import generate_jobs
from prisim.cli.main import app
from tests.handmade import Receiver, three_radars

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These take minutes or a cluster, so their spec is checked and planned, but not run.
PLANNED = ("run", "simulate", "train", "sweep", "evaluate")
ELSEWHERE = ("extending.md", "clusters.md")


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory, small_model):
    """The files that the examples take a reader to have."""
    folder = tmp_path_factory.mktemp("a reader")
    shutil.copytree(ROOT / "jobs", folder / "jobs")
    shutil.copytree(small_model, folder / "runs/mine")
    scene = three_radars().pulses(strays=20)
    one = Receiver().emitter([700, 1100, 900], 9400, 1.0, 40).pulses().drop("emitter")
    (folder / "scenes").mkdir()
    scene.write_parquet(folder / "scenes/1.parquet")
    scene.write_parquet(folder / "pulses.parquet")
    scene.write_csv(folder / "scene.csv")
    one.write_csv(folder / "pulses.csv")
    one.select(pri_us=pl.col("toa_us").diff()).drop_nulls().write_csv(folder / "intervals.csv")
    scipy.io.savemat(folder / "capture.mat", {"toa": one["toa_us"] * 80, "fc": one["rf_mhz"] / 1e3})
    recordings = pl.DataFrame(prisim.simulate({"name": "fleet", "recordings": 3}, scenes=1, seed=0))
    for number, own in enumerate(recordings.partition_by("recording_id")[:3], 1):
        own.select("toa_us", "rf_mhz", "pw_us").write_csv(folder / f"north-{number}.csv")
    for seed, name in enumerate(("mine", "other")):
        rows = prisim.simulate(per_class=20, seed=seed).select(
            ["sequence_id", "modulation", "pri_us"]
        )
        named = rows.rename_columns({"sequence_id": "recording_id"})
        pyarrow.parquet.write_table(named, folder / f"{name}.parquet")
    return folder


def examples(page):
    return re.findall(r"```(sh|python)\n(.*?)```", page.read_text(), re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if examples(p) and p.name not in ELSEWHERE], ids=lambda p: p.name
)
def test_a_pages_examples_run(page, readers_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_folder, tmp_path / "copy"))
    for language, example in examples(page):
        if language == "python":
            exec(example, {})
            continue
        for line in example.splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "prisim" and arguments[0] not in ("demo", "submit"):
                planned = ["--dry-run"] * (arguments[0] in PLANNED)
                result = CliRunner().invoke(app, arguments + planned, catch_exceptions=False)
                assert (result.exit_code, bool(result.stdout)) == (0, True), line


def test_the_page_of_job_specs_is_current():
    assert generate_jobs.PAGE.read_text() == generate_jobs.page(), "Run `make docs`."


def test_every_link_between_pages_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                anchors = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
                assert anchor in anchors, (page.name, anchor)
