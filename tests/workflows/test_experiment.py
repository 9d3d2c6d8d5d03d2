"""The main job and what follows from it, on one small run."""

import json
import re

import numpy as np
import polars as pl
import pytest

import prisim
from prisim.errors import InputError
from prisim.runs.run import Run
from prisim.simulation.recipe import Recipe
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location
from prisim.workflows.catalogue import parse_job
from prisim.workflows.classifying.comparison import compare_runs

SPEC = {
    "kind": "experiment",
    "name": "<script>",
    "data": {
        "train_per_class": 200,
        "validation_per_class": 30,
        "test_per_class": 60,
        "band_per_class": 10,
        "lengths": [64],
        "length_per_class": 10,
    },
    "training": {"epochs": 4, "batch_size": 32},
    "seeds": [1, 2],
    "classifiers": ["tnn", {"name": "ifnn", "epochs": 2}, "sdt"],
    "resources": {"train_workers": 1, "workers": 1},
}
ONE_SET = {"bands": [], "lengths": []}


def run_job(spec, out):
    return Run.open(Location.of(parse_job(spec, "test").run(str(out))["out"]))


@pytest.fixture(scope="module")
def run(ray_session, tmp_path_factory):
    return run_job(SPEC, tmp_path_factory.mktemp("runs") / "with space")


def test_metrics_follow_from_the_saved_predictions(run):
    metrics, predictions = run.metrics.read_json(), pl.read_parquet(run.predictions.path)
    scores = metrics["classifiers"]
    epochs = {key: len(own["history"]) for key, own in scores.items()}
    assert epochs == {"tnn-seed1": 4, "tnn-seed2": 4, "ifnn-seed1": 2, "ifnn-seed2": 2, "sdt": 1}
    assert min(own["test"]["accuracy"] for own in scores.values()) > 0.6
    rows = predictions.filter(classifier="tnn-seed1", split="band-25-30")
    assert rows["missing_rate"].is_between(0.25, 0.3).all()
    assert rows["spurious_rate"].is_between(0.25, 0.3).all()
    assert (
        scores["tnn-seed1"]["bands"][5]["correct"]
        == (rows["modulation"] == rows["predicted"]).sum()
    )
    assert predictions.filter(split="length-64")["length"].unique().to_list() == [64]
    repeats = [scores[f"tnn-seed{seed}"]["test"]["accuracy"] for seed in (1, 2)]
    assert metrics["seed_spread"][0]["std"] == pytest.approx(np.std(repeats, ddof=1))
    assert (
        scores["tnn-seed1"]["history"][0]["train_loss"]
        != scores["tnn-seed2"]["history"][0]["train_loss"]
    )


def test_the_report_stands_alone_and_keeps_text_as_text(run, cli):
    page = bytes(run.report.read()).decode()
    for expected in ("reduced run", "63.35%", "Paired tests", "Spread between seeds"):
        assert expected in page
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    assert len(pl.read_csv((run.folder / "tables/noise.csv").path)) == 5 * 6
    assert "noise_map.svg" in (run.folder / "figures").names()
    run.report.remove()
    assert cli("report", run.folder).stdout == f"{run.report}\n"
    assert run.report.exists()


def test_running_again_repeats_nothing_and_another_spec_is_refused(run):
    kept = [run.predictions, run.models / "sdt/model.json"]
    before = [file.info().mtime_ns for file in kept]
    run_job(SPEC, run.folder)
    assert [file.info().mtime_ns for file in kept] == before
    with pytest.raises(InputError, match="another `seeds`"):
        run_job(SPEC | {"seeds": [1, 3]}, run.folder)


def test_a_stored_model_is_scored_again_and_on_other_conditions(run, tmp_path):
    spec = {"kind": "evaluation", "models": [str(run.models / "sdt")], "resources": {"workers": 1}}
    data = ONE_SET | {"test_per_class": 60}
    same = run_job(spec | {"data": data}, tmp_path / "same")
    field = run_job(spec | {"data": data | {"scenario": "field"}}, tmp_path / "field")
    first, again = (each.metrics.read_json()["classifiers"]["sdt"] for each in (run, same))
    assert (again["train"], again["test"]) == (first["train"], first["test"])
    paired, apart = (compare_runs(run.folder.path, each.folder.path) for each in (same, field))
    assert (paired["test"][:7], paired["classifiers"][0]["p_value"]) == ("McNemar", 1)
    assert apart["test"].startswith("Fisher")
    assert apart["classifiers"][0]["p_value"] < 1e-6


def simulated_by(run):
    """Each stored set of a run, as a plan words it."""
    recipes = (Dataset.open(folder).manifest.recipe for folder in (run.folder / "data").folders())
    return sorted(f"Simulate {Recipe(**recipe).describe()}" for recipe in recipes)


def planned_by(spec):
    return sorted(step for step in parse_job(spec, "test").plan() if step.startswith("Simulate"))


def test_evaluate_repeats_the_models_own_sets_and_does_what_it_planned(run, tmp_path):
    assert planned_by(SPEC) == simulated_by(run)
    spec = {"kind": "evaluation", "models": [str(run.models / "sdt")]}
    again = run_job(spec, tmp_path / "again")
    assert planned_by(spec) == simulated_by(again)
    assert simulated_by(again) == [step for step in simulated_by(run) if "validation" not in step]
    first, second = (each.metrics.read_json()["classifiers"]["sdt"] for each in (run, again))
    for part in ("train", "test", "bands", "lengths"):
        assert second[part] == first[part]
    assert planned_by(spec | {"models": [again.folder.path]}) == planned_by(spec)


def test_a_users_rows_labelled_unknown_are_scored(tmp_path):
    poisson = np.random.default_rng(0).exponential(500, (20, 300))
    rows = {"modulation": "Unknown", "pri_us": poisson, "recording_id": range(20)}
    pl.DataFrame(rows).write_parquet(tmp_path / "mine.parquet")
    data = {"file": str(tmp_path / "mine.parquet")}
    scored = run_job({"kind": "evaluation", "models": ["prinet"], "data": data}, tmp_path / "out")
    test = scored.metrics.read_json()["classifiers"]["prinet"]["test"]
    assert (test["correct"], test["count"]) == (20, 20)


def test_a_users_file_trains_and_is_never_tested_on_what_it_taught(ray_session, tmp_path):
    rows = pl.DataFrame(prisim.simulate({"name": "paper", "length": 400}, per_class=100, seed=9))
    rows = rows.select("modulation", "pri_us", recording_id=pl.col("sequence_id") % 140)
    rows.write_parquet(file := tmp_path / "mine.parquet")
    spec = {
        "kind": "experiment",
        "evaluate": False,
        "data": {"file": str(file)},
        "classifiers": ["sdt"],
    }
    trained = run_job(spec | {"resources": {"train_workers": 1}}, tmp_path / "trained")
    recordings = {
        split: set(prisim.load(tmp_path / "trained/data" / split).collect()["recording"])
        for split in ("train", "validation")
    }
    rows.write_parquet(copy := tmp_path / "copy.parquet")
    rows.head(70).write_parquet(other := tmp_path / "other.parquet")
    for name, given, expected in (("copy", copy, 5 * 15), ("other", other, 50)):
        spec = {"kind": "evaluation", "models": [trained.folder.path], "data": {"file": str(given)}}
        scored = run_job(spec | {"resources": {"workers": 1}}, tmp_path / name)
        assert scored.metrics.read_json()["classifiers"]["sdt"]["test"]["count"] == expected
    tested = set(prisim.load(tmp_path / "copy/data/test").collect()["recording"])
    assert len(tested | recordings["train"] | recordings["validation"]) == 140
    assert not tested & (recordings["train"] | recordings["validation"])


def test_runs_are_listed(run, cli):
    [listed] = json.loads(cli("runs", run.folder.parent, "--json").stdout)
    assert (listed["run"], listed["kind"], len(listed["test_accuracy"])) == (
        "with space",
        "experiment",
        5,
    )
