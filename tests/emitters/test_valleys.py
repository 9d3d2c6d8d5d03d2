import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.stats import power_divergence

from prisim.emitters.sorting.space import embed
from prisim.emitters.sorting.valleys import compare_rates, split_at_valleys


@given(st.integers(1, 500), st.integers(0, 500), st.floats(0.1, 100))
def test_the_llr_of_two_rates_is_half_the_g_statistic(count, others, room):
    expected = np.array([1, room]) * (count + others) / (1 + room)
    g = power_divergence([count, others], expected, lambda_="log-likelihood").statistic
    assert compare_rates(float(count), 1.0, float(others), room) == pytest.approx(
        g / 2 if count > expected[0] else 0, abs=1e-9
    )


@pytest.mark.parametrize("shape", ["random", "standard_normal", "standard_exponential"])
@pytest.mark.parametrize("count", [30, 3000])
def test_one_peak_is_hardly_ever_split(shape, count):
    draws = getattr(np.random.default_rng(0), shape)((200, count))
    assert sum(len(split_at_valleys(*embed({"rf": values}))) > 1 for values in draws) <= 2


def test_the_cut_falls_between_peaks_and_goes_round_the_circle():
    degrees = np.random.default_rng(0).normal(np.repeat([0, 16], [3000, 200]), 2)
    small, large = sorted(split_at_valleys(*embed({"aoa": degrees})), key=len)
    assert large.max() < 3000
    assert np.count_nonzero(small < 3000) <= 3
