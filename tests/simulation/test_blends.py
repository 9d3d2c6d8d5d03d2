"""Blended scenarios, trains with none of the modulations, and the other shapes."""

import numpy as np
import pytest
from scipy import stats

import prisim
from prisim.simulation import cycles

P_FLOOR = 1e-4


def rows_of(scenario, per_class):
    return prisim.simulate(scenario, per_class=per_class, seed=4).to_pydict()


def test_a_class_is_drawn_by_weight_from_the_parts_that_have_it():
    other = {"length": 32, "modulations": {"CST": {"pri_us": 200}}}
    own = {"CST": {"pri_us": 100}, "JIT": {"pri_us": 100, "jitter": 0.1}}
    blend = [{"scenario": other, "weight": 3}]
    rows = rows_of({"length": 16, "modulations": own, "blend": blend}, 1000)
    constant, jittered = rows["pri_us"][::2], rows["pri_us"][1::2]
    assert {(len(row), row[0]) for row in constant} == {(16, 100), (32, 200)}
    assert stats.binomtest(sum(len(row) == 32 for row in constant), 1000, 0.75).pvalue > P_FLOOR
    assert {len(row) for row in jittered} == {16}


def test_blends_do_not_nest():
    with pytest.raises(ValueError, match="may not be a blend"):
        rows_of({"name": "paper", "blend": [{"scenario": "wide"}]}, 1)


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        ("wide", "no blend and no unknown"),
        ("unknown", "no blend and no unknown"),
        ("mixture", "patterns: unknown key"),
        ({"length": 100}, "patterns.modulations: Field required"),
    ],
)
def test_only_single_emitters_are_interleaved(patterns, message):
    with pytest.raises(ValueError, match=message):
        rows_of({"name": "unknown", "modulations": {"unknown": {"patterns": patterns}}}, 1)


def test_poisson_arrivals_have_exponential_intervals():
    fields = {"poisson_share": 1, "pri_us": 50}
    intervals = np.ravel(
        rows_of({"name": "unknown", "modulations": {"unknown": fields}}, 20)["pri_us"]
    )
    assert stats.kstest(intervals, stats.expon(scale=50).cdf).pvalue > P_FLOOR


def test_interleaved_constant_emitters_repeat_after_one_pulse_each():
    patterns = {"modulations": {"CST": {"pri_us": 100}}}
    fields = {"poisson_share": 0, "pri_ratio": 1, "pri_us": 10, "patterns": patterns}
    scenario = {"name": "unknown", "modulations": {"unknown": fields}}
    for row in np.array(rows_of(scenario, 5)["pri_us"]):
        np.testing.assert_allclose(row[3:], row[:-3], atol=1e-4)
        assert row[:3].sum() == pytest.approx(30, rel=0.01)


@pytest.mark.parametrize(("bend", "straightened"), [(0, np.copy), (1, np.log), (2, np.reciprocal)])
def test_a_bent_slide_is_straight_on_its_own_scale(bend, straightened):
    steps = np.diff(straightened(cycles.bent_slide(None, 100, 3, 20, bend)[:20]))
    np.testing.assert_allclose(steps, steps[0], rtol=1e-4)


def test_every_class_of_wide_is_balanced_finite_and_within_its_lengths():
    rows = rows_of("wide", 200)
    assert set(np.unique(rows["modulation"], return_counts=True)[1]) == {200}
    assert all(64 <= len(row) <= 2000 and 0 <= min(row) <= max(row) < 1e7 for row in rows["pri_us"])
