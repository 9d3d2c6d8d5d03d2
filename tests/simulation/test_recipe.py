import numpy as np
import polars as pl
import pytest

import prisim
from prisim.errors import InputError
from prisim.simulation.recipe import Recipe
from prisim.simulation.scenario_files import BUILT_IN


def test_a_smaller_set_is_the_start_of_a_larger_one():
    small, large = (prisim.simulate("field", per_class=n, seed=1) for n in (600, 1100))
    assert small.equals(large.slice(0, 4200))
    assert large["sequence_id"].to_pylist() == list(range(7700))


def test_asking_for_pulses_changes_no_other_column():
    plain, full = (prisim.simulate("field", per_class=9, seed=1, with_pulses=w) for w in (0, 1))
    assert plain.equals(full.drop_columns(["toa_us", "spurious"]))


def test_splits_seeds_and_shards_share_no_draws():
    draws = [
        prisim.simulate({"name": "paper", "length": 16}, per_class=1024, seed=seed, split=split)
        for seed in (0, 1)
        for split in ("train", "validation", "test")
    ]
    rates = np.concatenate([table["missing_rate"] for table in draws])
    assert len(np.unique(rates)) == len(rates)


def test_content_is_pinned():
    """Stored sets are reused by recipe, so what a recipe gives must never change."""
    pri_us = prisim.simulate("paper", per_class=1, seed=0)["pri_us"].to_pylist()
    np.testing.assert_allclose(
        [row[-1] for row in pri_us],
        [1287.6548, 751.7965, 764.9572, 52.6145, 675.9232, 1729.8253, 502.308],
        rtol=1e-6,
    )


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_copied_or_resolved_scenario_is_the_same_recipe(name, tmp_path):
    size = {"scenes": 1} if name in ("mixture", "fleet") else {"per_class": 1}
    (copy := tmp_path / "mine.yaml").write_bytes(BUILT_IN[name].read_bytes())
    recipe = Recipe(scenario=name, **size)
    assert Recipe(scenario=str(copy), **size) == recipe == Recipe.parse(recipe.plain(), "stored")


@pytest.mark.parametrize(
    "folder",
    [
        "paper-train-4bec85e8bd5b",
        "field-train-7b9fd404dbc1",
        "unknown-train-33912341d84a",
        "wide-train-3f64b76318b0",
        "mixture-train-53cadda95c11",
        "fleet-train-1ec9daf4a201",
    ],
)
def test_a_recipe_keeps_the_name_by_which_stored_sets_are_found(folder):
    name = folder.partition("-")[0]
    size = {"scenes": 1} if name in ("mixture", "fleet") else {"per_class": 1}
    assert Recipe(scenario=name, **size).folder_name == folder


def test_changes_to_a_named_scenario_keep_the_rest():
    changes = {"name": "paper", "modulations": {"WOB": None}, "impairments": {"missing_rate": 0.1}}
    rows = pl.DataFrame(prisim.simulate(changes, per_class=5, seed=0))
    assert rows["modulation"].n_unique() == 6
    assert rows["missing_rate"].unique().to_list() == [0.1]
    assert rows["spurious_rate"].n_unique() == 30


@pytest.mark.parametrize(
    ("scenario", "per_class", "message"),
    [
        ("papr", 1, "Did you mean 'paper'"),
        ("absent.yaml", 1, "Cannot read absent.yaml"),
        ({"name": "paper", "lenght": 5}, 1, "did you mean 'length'"),
        ({"name": "paper", "length": 10**6}, 1, "length: values must lie between"),
        ({"name": "paper", "impairments": {"missing_rate": 30}}, 1, "missing_rate: values must"),
        (
            {"modulations": {"CST": {"pri_us": {"uniform": [9, 1]}}}},
            1,
            r"CST: pri_us: .*\[low, high",
        ),
        ({"modulations": {"WOBB": {}}}, 1, "Did you mean 'WOB'"),
        ("mixture", 1, "as scenes alone"),
        ("paper", 0, "per_class"),
        ("paper", 10**12, "at most"),
        ("paper", 10**8, "free memory"),
    ],
)
def test_a_bad_request_is_refused_by_name(scenario, per_class, message):
    with pytest.raises(InputError, match=message):
        prisim.simulate(scenario, per_class=per_class, seed=0)


def test_mixture_scenes_follow_their_spec():
    pulses = pl.DataFrame(prisim.simulate("mixture", scenes=40, seed=0))
    assert pulses["toa_us"].is_between(0, 1e6).all()
    assert pulses.select(pl.col("toa_us").diff().over("scene_id").min()).item() >= 0
    strays = (pulses["emitter"] == -1).sum()
    assert strays / (len(pulses) - strays) == pytest.approx(0.02, abs=1e-4)
    turn = pl.col("aoa_deg") - pl.col("aoa_deg").first()
    emitters = (
        pulses.filter(pl.col("emitter") >= 0)
        .group_by("scene_id", "emitter")
        .agg(
            rf=pl.col("rf_mhz").std(),
            pw=pl.col("pw_us").std() / pl.col("pw_us").mean(),
            aoa=((turn + 180) % 360).std(),
            end=pl.col("toa_us").max(),
        )
    )
    assert emitters.group_by("scene_id").len()["len"].is_between(3, 20).all()
    assert (emitters["rf"] > 3).mean() == pytest.approx(0.4, abs=0.07)
    assert emitters.filter(pl.col("rf") < 3)["rf"].mean() == pytest.approx(1, rel=0.02)
    assert emitters["pw"].mean() == pytest.approx(0.03, rel=0.02)
    assert emitters["aoa"].mean() == pytest.approx(2, rel=0.02)
    assert emitters["end"].min() > 0.8e6
