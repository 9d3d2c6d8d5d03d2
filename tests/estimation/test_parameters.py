"""Estimates against patterns written out by hand, and against the simulator's truth."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st

import prisim
from prisim.estimation.parameters import FITTERS, MIN_INTERVALS, estimate_parameters, fit_pattern
from prisim.evaluation.classifier_scores import score_estimates
from prisim.evaluation.estimates import TARGETS, estimate_errors
from prisim.pulses.sequences import Sequences
from tests.handmade import observed

COUNT = 3000
NOISE = np.random.default_rng(0).standard_normal(COUNT)
PATTERNS = [
    ("CST", np.full(COUNT, 333.0), {"mean_pri_us": 333}),
    ("JIT", 800 + 64 * NOISE, {"mean_pri_us": 800, "jitter": 0.08, "uniform_jitter": False}),
    ("STG", np.resize([410, 590, 470, 590], COUNT), {"mean_pri_us": 515, "period_pulses": 4}),
    (
        "DS",
        np.resize(np.repeat([300, 520, 410], [20, 50, 30]), COUNT),
        {"mean_pri_us": 443, "period_pulses": 100, "min_pri_us": 300},
    ),
    (
        "SLU",
        np.resize(np.linspace(200, 700, 90), COUNT),
        {"mean_pri_us": 450, "min_pri_us": 200, "max_pri_us": 700, "period_pulses": 90},
    ),
    (
        "SLD",
        np.resize(np.linspace(900, 600, 24), COUNT),
        {"mean_pri_us": 750, "min_pri_us": 600, "max_pri_us": 900, "period_pulses": 24},
    ),
    (
        "WOB",
        500 + 100 * np.sin(2 * np.pi * np.arange(COUNT) / 73.5),
        {"mean_pri_us": 500, "amplitude": 0.2, "period_pulses": 73.5},
    ),
]
ALWAYS = {"mean_pri_us", "missing_rate", "spurious_rate"}
CYCLIC = ALWAYS | {"min_pri_us", "max_pri_us", "period_pulses"}
COLUMNS = {
    "CST": ALWAYS,
    "JIT": ALWAYS | {"jitter", "uniform_jitter"},
    "STG": CYCLIC | {"levels_us", "random_order"},
    "DS": CYCLIC | {"levels_us", "dwell_pulses"},
    "SLU": CYCLIC,
    "SLD": CYCLIC,
    "WOB": CYCLIC | {"amplitude"},
}


def not_null(row):
    return {name: value for name, value in row.items() if value is not None}


def estimated(pri_us, modulation):
    return estimate_parameters(Sequences.of([pri_us]), [modulation]).row(0, named=True)


@pytest.mark.parametrize(("missing", "spurious"), [(0, 0), (0.2, 0.1)])
@pytest.mark.parametrize(("modulation", "pattern", "truth"), PATTERNS, ids=[p[0] for p in PATTERNS])
def test_a_pattern_is_recovered(modulation, pattern, truth, missing, spurious):
    rng = np.random.default_rng(1)
    pri_us = observed(pattern + rng.uniform(-0.3, 0.3, COUNT), rng, missing, spurious)
    found = estimated(pri_us, modulation)
    assert set(not_null(found)) == COLUMNS[modulation]
    # The fallback finds a constant's mean and rates too, so it could hide a fitter that gave up.
    assert FITTERS[modulation](np.append(0, np.cumsum(pri_us))) is not None
    tolerance = 0.05 if modulation == "JIT" else 0.01
    assert {name: found[name] for name in truth} == pytest.approx(truth, rel=tolerance)
    rates = found["missing_rate"], found["spurious_rate"]
    assert rates == pytest.approx((missing, spurious), abs=0.025)


@pytest.mark.parametrize(("modulation", "pattern", "truth"), PATTERNS[2:], ids=list(COLUMNS)[2:])
def test_the_ideal_intervals_are_the_emitted_ones(modulation, pattern, truth):
    rng = np.random.default_rng(3)
    pri_us = observed(pattern[:1500] + rng.uniform(-0.3, 0.3, 1500), rng)
    _, ideal_us = fit_pattern(pri_us, modulation).ideal()
    assert len(ideal_us) == pytest.approx(1500, rel=0.01)
    shares = [0.1, 0.3, 0.9]
    assert np.quantile(ideal_us, shares) == pytest.approx(np.quantile(pattern, shares), rel=0.02)


@pytest.mark.parametrize("chances", [(1 / 3, 1 / 3, 1 / 3), (0.5, 0.25, 0.25)])
def test_levels_in_random_order_are_weighted_only_if_they_are_uneven(chances):
    rng, levels_us = np.random.default_rng(4), [410, 470, 590]
    pattern = rng.choice(levels_us, COUNT, p=chances) + rng.uniform(-0.3, 0.3, COUNT)
    found = estimated(observed(pattern, rng), "STG")
    assert found["random_order"] is True
    assert found["levels_us"] == pytest.approx(levels_us, abs=0.1)
    tolerance = 0.1 if len(set(chances)) == 1 else 5
    assert found["mean_pri_us"] == pytest.approx(np.dot(levels_us, chances), abs=tolerance)


def test_levels_and_dwells_come_in_the_patterns_order():
    pattern = np.resize(np.repeat([300.0, 520, 350, 410], [20, 50, 12, 30]), COUNT)
    found = estimated(observed(pattern, np.random.default_rng(2)), "DS")
    first = -int(np.argmin(found["levels_us"]))
    assert np.roll(found["levels_us"], first) == pytest.approx([300, 520, 350, 410], abs=0.1)
    assert np.roll(found["dwell_pulses"], first).tolist() == [20, 50, 12, 30]


@given(st.lists(st.integers(50, 4000), min_size=2, max_size=10, unique=True))
def test_any_flawless_stagger_gives_its_levels(levels_us):
    levels_us = [levels_us[0] + 4000, *levels_us[1:]]
    found = estimated(np.resize(levels_us, 600), "STG")["levels_us"]
    assert np.roll(found, -int(np.argmax(found))) == pytest.approx(levels_us, abs=0.01)


@given(st.sampled_from(list(FITTERS)), st.integers(9, 300), st.integers(0, 2**32), st.booleans())
def test_the_wrong_modulation_gives_finite_numbers(modulation, count, seed, rounded):
    pri_us = np.random.default_rng(seed).exponential(3, count)
    pri_us = np.round(pri_us) if rounded else pri_us
    found = not_null(estimated(pri_us, modulation))
    if np.count_nonzero(pri_us) < MIN_INTERVALS:
        assert not found
    else:
        assert ALWAYS <= set(found) <= COLUMNS[modulation]
        assert np.isfinite(np.hstack(list(found.values()))).all()


def test_unknown_has_no_parameters():
    assert set(estimated(np.ones(100), "unknown").values()) == {None}


def test_the_papers_scenario_is_estimated_with_the_predicted_class():
    truth = prisim.simulate("paper", per_class=100, seed=32, split="test")
    errors = estimate_errors(prisim.estimate(truth["pri_us"].to_numpy()), truth)
    scores = score_estimates(errors.with_columns(modulation=pl.Series(truth["modulation"])))
    asked = [row for row in scores if row["parameter"] == "mean PRI" or row["modulations"] == "STG"]
    assert len(asked) == 8
    assert min(row["accuracy"] for row in asked) >= 0.95
    # Scores leave null errors out, so every sequence must be seen to count.
    for target in TARGETS:
        own = errors[target.column].filter(np.isin(truth["modulation"], target.modulations))
        share = (own <= target.tolerance).sum() / (100 * len(target.modulations))
        assert share >= 0.93, target


def test_levels_are_compared_up_to_rotation_and_no_answer_is_wrong():
    truth = prisim.simulate(
        {"name": "paper", "modulations": {"STG": {"levels": 3}}}, per_class=1, seed=0
    )
    truth = truth.filter(np.array(truth["modulation"]) == "STG")
    [levels] = truth["levels_us"].to_pylist()

    def error(found):
        column = pl.Series([found], dtype=pl.List(pl.Float64))
        rows = pl.DataFrame(truth).with_columns(levels_us=column)
        return estimate_errors(rows, truth)["levels_error_us"][0]

    assert error([level + 1 for level in levels[1:] + levels[:1]]) == pytest.approx(1, abs=1e-3)
    assert error(levels[::-1]) > 2
    assert error(levels[:2]) == error(None) == np.inf
