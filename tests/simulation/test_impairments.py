"""Each impairment alone, on a constant PRI of 100 µs, against theory."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from scipy import stats

import prisim
from benchmarks.numpy_simulator import simulate_one
from prisim.simulation.scenario_files import scenario_fields

P_FLOOR = 1e-4
CONSTANT = {"CST": {"pri_us": 100}}


def observed(column="pri_us", modulations=CONSTANT, **impairments):
    scenario = {"modulations": modulations, "impairments": impairments}
    table = prisim.simulate(scenario, per_class=200, seed=3, with_pulses=True)
    return np.array(table[column].to_pylist())


def assert_geometric(values, p):
    counts = np.bincount(np.minimum(values, 5), minlength=6)[1:]
    expected = np.append(stats.geom.pmf([1, 2, 3, 4], p), stats.geom.sf(4, p))
    assert stats.chisquare(counts, expected * len(values)).pvalue > P_FLOOR


def test_independent_losses_make_geometric_multiples():
    multiples = observed(missing_rate=0.3).ravel() / 100
    assert np.array_equal(multiples, multiples.round())
    assert_geometric(multiples.astype(int), 0.7)


def test_runs_of_losses_keep_the_rate_and_have_the_mean_length():
    lost = observed(missing_rate=0.4, missing_run_share=1, missing_run_pulses=5).ravel() / 100 - 1
    assert lost.sum() / (lost + 1).sum() == pytest.approx(0.4, abs=0.008)
    assert_geometric(lost[lost > 0].astype(int), 1 / 5)


def test_spurious_pulses_are_uniform_in_time_and_counted_from_emitted_pulses():
    noise = {"spurious_rate": 0.25, "missing_rate": 0.5}
    toa_us, spurious = observed("toa_us", **noise), observed("spurious", **noise)
    assert spurious.sum() / (toa_us[:, -1].sum() / 100) == pytest.approx(0.25, rel=0.015)
    gaps = np.concatenate([np.diff(t[s])[:200] for t, s in zip(toa_us, spurious, strict=True)])
    assert stats.kstest(gaps, stats.expon(scale=400).cdf).pvalue > P_FLOOR
    genuine_gaps = np.diff(toa_us[0][~spurious[0]]) / 100
    np.testing.assert_allclose(genuine_gaps, genuine_gaps.round())


def test_perturbation_is_uniform_on_the_intervals():
    errors = observed(perturbation_us=2).ravel() - 100
    assert stats.kstest(errors, stats.uniform(-2, 4).cdf).pvalue > P_FLOOR


def test_timing_error_acts_on_arrival_times():
    errors = observed(timing_error=0.01) - 100
    assert stats.kstest(errors[:, ::2].ravel(), stats.norm(0, 2**0.5).cdf).pvalue > P_FLOOR
    neighbours = np.corrcoef(errors[:, 1:].ravel(), errors[:, :-1].ravel())[0, 1]
    assert neighbours == pytest.approx(-0.5, abs=0.01)


def test_ticks_round_arrival_times_without_drift():
    toa_us = observed("toa_us", tick_share=1, tick=0.03)
    np.testing.assert_allclose(toa_us / 3, (toa_us / 3).round())
    assert np.abs(toa_us - 100 * np.arange(1001)).max() <= 1.5


def test_roughness_is_relative_to_the_patterns_own_spread():
    stagger = {"STG": {"pri_us": 100, "levels": 2, "spread": 0.5}}
    pri_us = observed(modulations=stagger, roughness_share=1, roughness=0.1).ravel()
    errors = pri_us - np.where(pri_us < 100, 50, 150)
    assert stats.kstest(errors, stats.norm(0, 5).cdf).pvalue > P_FLOOR


def test_rates_are_drawn_uniformly_and_independently():
    rows = pl.DataFrame(prisim.simulate("paper", per_class=500, seed=1))
    for column, low, high in (
        ("missing_rate", 0, 0.3),
        ("spurious_rate", 0, 0.3),
        ("perturbation_us", 0.5, 2),
    ):
        assert stats.kstest(rows[column], stats.uniform(low, high - low).cdf).pvalue > P_FLOOR
    assert stats.pearsonr(rows["missing_rate"], rows["spurious_rate"]).pvalue > P_FLOOR


@pytest.mark.parametrize("name", scenario_fields("paper")["modulations"])
def test_paper_agrees_with_the_plain_numpy_simulator(name):
    rows = pl.DataFrame(prisim.simulate("paper", per_class=500, seed=2)).filter(modulation=name)
    rng = np.random.default_rng(0)
    ours = np.array(rows["pri_us"].to_list())
    plain = np.array([simulate_one(rng, name) for _ in range(500)])
    for measure in (lambda x: x.mean(1), lambda x: x.std(1) / x.mean(1), lambda x: x[:, 500]):
        assert stats.ks_2samp(measure(ours), measure(plain)).pvalue > P_FLOOR


@given(st.integers(0, 2**32), st.integers(16, 300), *[st.floats(0, 0.95)] * 3)
def test_any_impairment_leaves_ordered_pulses_of_the_right_number(
    seed, length, missing, spurious, timing
):
    noise = {"missing_rate": missing, "spurious_rate": 10 * spurious, "timing_error": timing}
    scenario = {"name": "field", "length": length, "impairments": noise}
    table = prisim.simulate(scenario, per_class=2, seed=seed, with_pulses=True)
    pri_us, toa_us = (np.array(table[name].to_pylist()) for name in ("pri_us", "toa_us"))
    assert pri_us.shape == (14, length)
    assert pri_us.min() >= 0
    np.testing.assert_allclose(np.diff(toa_us), pri_us, rtol=1e-6, atol=1e-6)


def test_echoes_follow_genuine_pulses_at_their_delay():
    noise = {"echo_rate": 0.2, "echo_delay": 0.3, "missing_rate": 0.2}
    toa_us, echoes = observed("toa_us", **noise), observed("spurious", **noise)
    assert echoes.sum() / (~echoes).sum() == pytest.approx(0.2, abs=0.005)
    np.testing.assert_allclose(np.diff(toa_us)[echoes[:, 1:]], 30)
    np.testing.assert_allclose((toa_us[~echoes] + 50) % 100, 50)


def test_outliers_replace_intervals_uniformly():
    intervals = observed(outlier_rate=0.1).ravel()
    outliers = intervals[abs(intervals - 100) > 1e-3]
    assert len(outliers) / len(intervals) == pytest.approx(0.1, abs=0.003)
    assert stats.kstest(outliers, stats.uniform(0, 200).cdf).pvalue > P_FLOOR
