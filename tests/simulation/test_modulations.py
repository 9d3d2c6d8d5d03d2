"""Each modulation against its definition, and each drawn parameter against its distribution."""

import numpy as np
import polars as pl
import pytest
from scipy import stats

import prisim
from prisim.simulation.scenario_files import scenario_fields

P_FLOOR = 1e-4


def ideal(name, per_class, **changes):
    scenario = scenario_fields(name) | {"impairments": {}} | changes
    return pl.DataFrame(prisim.simulate(scenario, per_class=per_class, seed=5))


@pytest.fixture(scope="module")
def paper():
    return ideal("paper", 1500).partition_by("modulation", as_dict=True)


@pytest.fixture(scope="module")
def field():
    return ideal("field", 1500, length=400).partition_by("modulation", as_dict=True)


def assert_uniform(values, low, high):
    assert stats.kstest(np.asarray(values), stats.uniform(low, high - low).cdf).pvalue > P_FLOOR


def assert_log_uniform(values, low, high):
    assert_uniform(np.log(np.asarray(values)), np.log(low), np.log(high))


def assert_equally_likely(values, choices):
    found, counts = np.unique(np.asarray(values), return_counts=True)
    assert found.tolist() == list(choices)
    assert stats.chisquare(counts).pvalue > P_FLOOR


def assert_share(flags, share):
    assert stats.binomtest(int(flags.sum()), len(flags), share).pvalue > P_FLOOR


def intervals(rows):
    return np.array(rows["pri_us"].to_list())


def one_cycle(row):
    if row["levels_us"]:
        return np.repeat(row["levels_us"], row["dwell_pulses"])
    ramp = np.linspace(row["min_pri_us"], row["max_pri_us"], int(row["period_pulses"]))
    return ramp if row["modulation"] == "SLU" else ramp[::-1]


@pytest.mark.parametrize("name", scenario_fields("paper")["modulations"])
@pytest.mark.parametrize("scenario", ["paper", "field"])
def test_every_modulation_is_positive_and_averages_its_stated_mean(name, scenario):
    rows = ideal(
        scenario,
        8,
        length=50_000,
        modulations={name: scenario_fields(scenario)["modulations"][name]},
    )
    slow = rows["period_pulses"].fill_null(1).to_numpy()
    assert intervals(rows).min() > 0
    error = intervals(rows).mean(axis=1) / rows["mean_pri_us"].to_numpy() - 1
    assert (np.abs(error) < 0.015 + slow / 50_000).all()


@pytest.mark.parametrize("name", ["CST", "STG", "DS", "SLU", "SLD"])
def test_a_cycle_repeats_from_a_uniform_phase(paper, name):
    phases = []
    for row in paper[name,].head(200).to_dicts():
        cycle = one_cycle(row)
        repeated = np.tile(cycle, 2000 // len(cycle) + 2)
        shifts = np.lib.stride_tricks.sliding_window_view(repeated, 1000)[: len(cycle)]
        errors = np.abs(shifts - row["pri_us"]).max(axis=1)
        assert errors.min() < 1e-3
        phases.append((errors.argmin() + np.random.default_rng(len(phases)).random()) / len(cycle))
    assert_uniform(phases, 0, 1)


def test_wobble_is_a_sine_from_a_uniform_phase(paper):
    phases = []
    for row in paper["WOB",].head(200).to_dicts():
        angle = 2 * np.pi * np.arange(1000) / row["period_pulses"]
        basis = np.stack([np.sin(angle), np.cos(angle)], axis=1)
        relative = np.array(row["pri_us"]) / row["mean_pri_us"] - 1
        weights = np.linalg.lstsq(basis, relative)[0]
        assert np.abs(basis @ weights - relative).max() < 1e-6
        assert np.hypot(*weights) == pytest.approx(row["amplitude"], rel=1e-5)
        phases.append(np.arctan2(*weights))
    assert_uniform(phases, -np.pi, np.pi)


def test_jitter_has_the_stated_shape_and_no_memory(paper, field):
    def standardised(rows):
        relative = intervals(rows) / rows["mean_pri_us"].to_numpy()[:, None] - 1
        return (relative / rows["jitter"].to_numpy()[:, None]).ravel()

    gaussian = standardised(paper["JIT",].head(200))
    uniform = standardised(field["JIT",].filter("uniform_jitter").head(400))
    assert stats.kstest(gaussian, "norm").pvalue > P_FLOOR
    assert_uniform(uniform, -1, 1)
    for values in (gaussian, uniform):
        assert stats.pearsonr(values[1:], values[:-1]).pvalue > P_FLOOR


def test_paper_draws_table_1(paper):
    for name in ("CST", "JIT"):
        assert_uniform(paper[name,]["mean_pri_us"], 50, 4000)
    assert_uniform(paper["JIT",]["jitter"], 0.05, 0.2)
    for name in ("STG", "DS"):
        assert_equally_likely(paper[name,]["levels_us"].list.len(), range(2, 11))
        assert_uniform(np.concatenate(paper[name,]["levels_us"].to_list()), 50, 4000)
    assert_equally_likely(np.concatenate(paper["DS",]["dwell_pulses"].to_list()), range(30, 121))
    for name in ("SLU", "SLD"):
        assert_equally_likely(paper[name,]["max_pri_us"], [200, 600, 1000, 1500, 2000, 4000])
        assert_uniform(paper[name,]["max_pri_us"] / paper[name,]["min_pri_us"], 2, 6)
    for name in ("SLU", "SLD", "WOB"):
        assert_uniform(1000 / paper[name,]["period_pulses"], 2, 10)
    assert_uniform(paper["WOB",]["mean_pri_us"], 50, 2000)
    assert_uniform(paper["WOB",]["amplitude"], 0.02, 0.5)


def test_field_draws_its_ranges(field):
    for name in ("CST", "JIT", "SLU", "WOB"):
        assert_log_uniform(field[name,]["mean_pri_us"], 10, 10_000)
    assert_log_uniform(field["JIT",]["jitter"], 0.02, 0.3)
    assert_share(field["JIT",]["uniform_jitter"], 0.5)
    for name in ("STG", "DS"):
        low, high = field[name,]["min_pri_us"], field[name,]["max_pri_us"]
        assert_log_uniform((high + low) / 2, 10, 10_000)
        assert_log_uniform((high - low) / (high + low), 0.03, 0.8)
    staggers = field["STG",]
    assert_share(staggers["random_order"], 0.2)
    assert_equally_likely(staggers.filter("random_order")["levels_us"].list.len(), range(2, 5))
    assert_equally_likely(staggers.filter(random_order=False)["levels_us"].list.len(), range(2, 17))
    assert_equally_likely(np.concatenate(field["DS",]["dwell_pulses"].to_list()), range(8, 101))
    assert_log_uniform(field["SLD",]["max_pri_us"] / field["SLD",]["min_pri_us"], 1.1, 6)
    assert field["SLD",]["period_pulses"].is_between(5, 200).all()
    assert_log_uniform(field["WOB",]["period_pulses"], 10, 200)
    assert_log_uniform(field["WOB",]["amplitude"], 0.02, 0.5)
    assert_log_uniform(ideal("field", 300)["pri_us"].list.len() + 0.5, 64, 2001)


def test_a_random_stagger_picks_each_level_independently(field):
    row = (
        field["STG",].filter("random_order", pl.col("levels_us").list.len() == 3).row(0, named=True)
    )
    picked = np.abs(np.subtract.outer(row["pri_us"], row["levels_us"])).argmin(axis=1)
    assert_equally_likely(3 * picked[::2] + picked[1::2], range(9))
