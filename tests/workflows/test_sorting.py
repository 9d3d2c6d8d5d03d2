import json

import h5py
import numpy as np
import polars as pl
import pytest
from scipy.stats import bootstrap
from sklearn import metrics

import prisim
from prisim.errors import InputError
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location
from prisim.workflows.emitters.sorting import SortingJob
from tests.handmade import three_radars

SCENES = {"scenario": {"kind": "mixture", "duration_s": 0.1}, "scenes": 12, "split": "test"}


def scored(out, **fields):
    result = SortingJob.parse(fields, "test").run(str(out))
    return result, pl.read_parquet(out / "scenes.parquet")


def test_scores_equal_scikit_learns_whether_simulated_or_stored(tmp_path):
    result, table = scored(tmp_path / "a", data=SCENES, ignore=["aoa", "pw"])
    scenes = pl.DataFrame(prisim.simulate(**SCENES, seed=0)).partition_by("scene_id")
    pairs = [(s["emitter"], prisim.sort_pulses(s.select("toa_us", "rf_mhz"))) for s in scenes]
    oracles = (
        metrics.v_measure_score,
        metrics.adjusted_rand_score,
        metrics.adjusted_mutual_info_score,
    )
    for summary, oracle in zip(result["scores"], oracles, strict=False):
        expected = [oracle(*pair) for pair in pairs]
        interval = bootstrap([expected], np.mean, method="percentile", rng=0).confidence_interval
        assert table[summary["score"]].to_list() == pytest.approx(expected)
        assert summary["mean"] == pytest.approx(np.mean(expected))
        assert [summary["low"], summary["high"]] == pytest.approx(
            interval, abs=0.1 * np.ptp(interval)
        )
    assert table["true_emitters"].to_list() == [s["emitter"].max() + 1 for s in scenes]

    write_datasets({Location.of(tmp_path / "set"): Recipe(**SCENES)})
    assert scored(tmp_path / "b", data=str(tmp_path / "set"), ignore=["aoa", "pw"])[1].equals(table)


def test_ray_gives_the_same_scores(ray_session, tmp_path):
    data = SCENES | {"scenes": 2}
    here, there = (scored(tmp_path / how, data=data, use_ray=how)[1] for how in ("never", "always"))
    assert there.equals(here)


def test_evaluate_scores_a_folder_of_users_files(cli, tmp_path):
    (tmp_path / "set/test").mkdir(parents=True)
    (tmp_path / "set/README.md").write_text("Not pulses.")
    pulses = three_radars().pulses()
    with h5py.File(tmp_path / "set/test/turing.h5", "w") as file:
        file["data"] = pulses.drop("emitter").with_columns(db=-60).to_numpy().astype(np.float32)
        file["labels"] = pulses.select("emitter").to_numpy()
    two = pl.concat([pulses.with_columns(scene_id=pl.lit(name)) for name in ("<b>", "c")])
    two.write_csv(tmp_path / "set/two.csv")
    result = json.loads(cli("evaluate", "--data", "set", "--out", "out", "--json").stdout)
    assert result["v_measure"] > 0.999
    assert result["emitter_count_right"] == 1
    names = pl.read_csv(tmp_path / "out/scenes.csv")["scene"].to_list()
    assert names == ["test/turing.h5", "two.csv: <b>", "two.csv: c"]
    assert "two.csv: &lt;b&gt;" in (tmp_path / "out/report.html").read_text()


def test_what_cannot_be_scored_is_refused_before_anything_is_written(cli, tmp_path):
    three_radars().pulses().drop("emitter").write_csv(tmp_path / "bare.csv")
    (tmp_path / "empty").mkdir()
    for data, message in [
        (str(tmp_path / "bare.csv"), "no labels.*--label-column"),
        (str(tmp_path / "empty"), "no file of pulses"),
        (str(tmp_path / "absent"), "no file or folder"),
        ({"scenario": "paper"}, "kind mixture"),
    ]:
        with pytest.raises(InputError, match=message):
            scored(tmp_path / "out", data=data)
    assert "Give --model" in cli("evaluate", status=2).stderr
    assert not (tmp_path / "out").exists()
