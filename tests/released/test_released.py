"""What 0.1.0 wrote still opens, and gives the answers that it gave then."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml

import prisim
from tests.released.fingerprints import fingerprint

RELEASE = Path(__file__).with_name("0.1.0")
MODELS = ["cnn", "cnn-float32", "prinet", "ifnn", "sdt"]
FIRST_NIGHT, SECOND_NIGHT, NEXT_NIGHT = "2026-01-01", "2026-01-02", "2026-01-03"
# Processors differ in the last bits of a result, and float32 has few.
FLOAT32_RTOL, FLOAT64_RTOL = 2e-7, 1e-9
# Of a probability. A model with mixed precision uses bfloat16 only where the processor has it.
FLOAT32_ATOL, BFLOAT16_ATOL = 1e-4, 0.03


def read(path):
    return json.loads(path.read_text())


def answer(name):
    return read(RELEASE / f"answers/{name}.json")


@pytest.fixture
def ask(cli, tmp_path):
    """Run a command in a copy of the fixtures, and return its JSON."""
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True)
    return lambda *arguments: json.loads(cli(*arguments, "--json").stdout)


def assert_holds(found, expected, where="answer"):
    """Every value of `expected` is in `found`, which may have gained keys."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value, f"{where}.{key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for place, pair in enumerate(zip(found, expected, strict=True)):
            assert_holds(*pair, f"{where}.{place}")
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-9), where
    else:
        assert found == expected, where


def assert_same_data(table, expected):
    found = fingerprint(table)
    assert found["exact"] == expected["exact"]
    for name, values in expected["floats"].items():
        rtol = FLOAT64_RTOL if "double" in found["exact"][name][0] else FLOAT32_RTOL
        np.testing.assert_allclose(found["floats"][name], values, rtol=rtol, err_msg=name)


def tolerance_of(model):
    exact = Path(model).name in ("cnn-float32", "sdt")
    return FLOAT32_ATOL if exact else BFLOAT16_ATOL


def assert_same_classes(found, model):
    expected = pl.DataFrame(answer("classify")[model])
    names = expected.drop("modulation").columns
    odds, tolerance = expected.select(names).to_numpy(), tolerance_of(model)
    np.testing.assert_allclose(found.select(names).to_numpy(), odds, atol=tolerance, rtol=0)
    # Only a near tie may fall the other way.
    runner_up, best = np.sort(odds)[:, -2:].T
    clear = best - runner_up > 2 * tolerance
    assert clear.any()
    assert found["modulation"].filter(clear).equals(expected["modulation"].filter(clear))


@pytest.mark.parametrize("name", answer("scenarios"))
def test_a_built_in_scenario_gives_the_same_data_for_a_seed(name):
    expected = answer("scenarios")[name]
    assert_same_data(prisim.simulate(name, **expected["options"]), expected)


@pytest.mark.parametrize("name", ["sequences", "mixture"])
def test_a_data_set_loads_and_its_recipe_makes_it_again(name):
    stored = prisim.load(RELEASE / name).collect()
    assert_same_data(stored.to_arrow(), answer("load")[name])
    again = pl.DataFrame(prisim.simulate(**read(RELEASE / name / "manifest.json")["recipe"]))
    assert_same_data(again.to_arrow(), answer("load")[name])


def test_a_data_set_streams_to_torch():
    dataset = prisim.ShardDataset(RELEASE / "sequences")
    stored = pl.read_parquet(RELEASE / "sequences/*.parquet", columns=["pri_us", "modulation"])
    streamed = [(pri_us.tolist(), dataset.classes[label]) for pri_us, label in dataset]
    assert streamed == stored.rows()
    assert len(streamed) == len(dataset) == 14


@pytest.mark.parametrize("model", [f"experiment/models/{name}" for name in MODELS])
def test_a_model_gives_the_same_probabilities(model):
    trains = pl.read_csv(RELEASE / "inputs/trains.csv").partition_by("recording")
    intervals = [np.diff(train["toa_us"]) for train in trains]
    assert_same_classes(prisim.classify(intervals, RELEASE / model), model)


@pytest.mark.parametrize("model", ["experiment", "nightly"])
def test_classify_takes_the_best_model_of_a_run_and_the_champion_of_a_series(ask, model):
    rows = ask("classify", "inputs/trains.csv", "--model", model)
    assert_same_classes(pl.DataFrame(rows, strict=False), model)


def test_runs_are_listed_and_compared(ask, tmp_path):
    expected = [row | {"out": str(tmp_path / row["run"])} for row in answer("runs")]
    assert_holds(ask("runs", "."), expected)
    compared = ask("compare", "experiment", f"nightly/nights/{SECOND_NIGHT}")
    assert_holds(compared["classifiers"], answer("compare")["classifiers"])


@pytest.mark.parametrize(
    ("run", "shown"),
    [
        ("experiment", [*MODELS, "78.57"]),
        (f"nightly/nights/{SECOND_NIGHT}", ["challenger", "champion", "35.71"]),
        ("nightly", [FIRST_NIGHT, SECOND_NIGHT, "promoted", "kept"]),
        ("clustering", ["rf_mhz", "clear gap"]),
        ("analysis", ["STG", "SLU", "640.18"]),
    ],
)
def test_a_report_is_drawn_again(ask, run, shown):
    page = Path(ask("report", run)["report"]).read_text()
    assert [text for text in shown if text not in page] == []


def test_a_stored_tree_is_cut_into_the_stored_groups():
    stored = pl.read_parquet(RELEASE / "clustering/labels.parquet")
    # A run numbers its groups by size, and calls every outlier -1.
    rows = stored.with_columns(cut=prisim.cut(np.load(RELEASE / "clustering/tree.npy")))
    grouped = rows.filter(pl.col("cluster") >= 0)
    assert grouped.n_unique() == grouped["cut"].n_unique() == grouped["cluster"].n_unique() == 3


def test_evaluating_a_run_repeats_its_predictions(ask, tmp_path):
    data = yaml.safe_load((RELEASE / "inputs/experiment.yaml").read_text())["data"]
    sizes = ("test_per_class", "bands", "band_per_class", "lengths")
    settings = [*(f"--set=data.{key}={data[key]}" for key in sizes), "--set=resources.workers=1"]
    ask("evaluate", "--model", "experiment", "--out", "again", *settings)
    keys = ["classifier", "split", "sequence_id"]
    old, new = (
        pl.read_parquet(tmp_path / run / "predictions.parquet")
        .filter(~pl.col("split").is_in(["train", "validation"]))
        .sort(keys)
        for run in ("experiment", "again")
    )
    assert new[[*keys, "modulation"]].equals(old[[*keys, "modulation"]])
    for model in MODELS:
        before, after = (rows.filter(classifier=model) for rows in (old, new))
        tolerance = tolerance_of(model)
        np.testing.assert_allclose(after["confidence"], before["confidence"], atol=tolerance)
        sure = before["confidence"] > 0.5 + tolerance
        assert after["predicted"].filter(sure).equals(before["predicted"].filter(sure))
    compared = ask("compare", "experiment", "again")
    assert compared["test"].startswith("McNemar")
    assert sorted(row["first"] for row in compared["classifiers"]) == sorted(MODELS)


def test_a_series_takes_a_further_night(ask, tmp_path):
    night = ask("run", "inputs/nightly.yaml", "--out", "nightly", f"--set=date={NEXT_NIGHT}")
    series = tmp_path / "nightly"
    first, new = (read(series / f"history/{name}.json") for name in (FIRST_NIGHT, NEXT_NIGHT))
    assert (new["against"], new["conditions"]) == (FIRST_NIGHT, first["conditions"])
    assert night["champion"] == {"kept": FIRST_NIGHT, "promoted": NEXT_NIGHT}[night["decision"]]
    met, champion = f"{NEXT_NIGHT}/models/champion", f"{FIRST_NIGHT}/models/challenger"
    assert (
        read(series / f"nights/{met}/model.json")["weights_sha256"]
        == (read(series / f"nights/{champion}/model.json")["weights_sha256"])
    )
    # The stored training sets are found, not made again under other names.
    assert list_files(series / "datasets") == list_files(RELEASE / "nightly/datasets")
    page = (series / "history.html").read_text()
    assert all(name in page for name in (FIRST_NIGHT, SECOND_NIGHT, NEXT_NIGHT))


def list_files(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("[!.]*"))


def test_a_library_lists_and_identifies_its_emitters(ask):
    assert_holds(ask("emitters", "--library", "library"), answer("emitters"))
    found = ask("identify", "inputs/heard.csv", "--library", "library")
    assert [each["name"] for each in found] == ["north", "south", "unknown"]
    for now, then in zip(found, answer("identify"), strict=True):
        assert_holds(now["signature"], then["signature"])
        ranked = [{m["name"]: m["distance"] for m in each["matches"]} for each in (now, then)]
        assert list(ranked[0]) == list(ranked[1])
        # 0.1.0 approximated the t and χ² distributions, so its distances are that much off.
        assert ranked[0] == pytest.approx(ranked[1], rel=0.01)


def test_a_library_recognises_the_recordings_that_it_holds(tmp_path):
    library = shutil.copytree(RELEASE / "library", tmp_path / "library")
    file = RELEASE / "inputs/north.csv"
    for recordings, count in ((file, 3), (prisim.read_pulses(file, recording="1"), 1)):
        again = prisim.enroll(recordings, "north", library)
        assert (again["added"], again["already_enrolled"]) == (0, count)
    assert list_files(library) == list_files(RELEASE / "library")
    more = prisim.enroll(RELEASE / "inputs/heard.csv", "north", library)
    assert (more["added"], more["recordings"]) == (3, 6)
