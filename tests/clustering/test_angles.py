import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.spatial.distance import pdist
from scipy.stats import circmean

from prisim.clustering.angles import embed_with_angles, unroll_groups

METRICS = ["euclidean", "seuclidean", "mahalanobis"]


def points(seed, spread):
    rng = np.random.default_rng(seed)
    return np.c_[rng.normal(9400, 30, 40), rng.uniform(0, spread, 40), rng.random(40)]


@pytest.mark.parametrize("metric", METRICS)
@given(st.integers(0, 99), st.sampled_from([3, 170, 360]), st.floats(0, 360))
def test_turning_the_receiver_changes_no_distance(metric, seed, spread, turned):
    before = points(seed, spread)
    after = before.copy()
    after[:, 1] = (after[:, 1] + turned) % 360
    distances = [pdist(embed_with_angles(each, metric, {1: 360})) for each in (before, after)]
    np.testing.assert_allclose(*distances, rtol=1e-8)


@pytest.mark.parametrize("metric", METRICS)
def test_within_half_a_circle_distances_are_scipys(metric):
    near = points(0, 170)
    np.testing.assert_allclose(
        pdist(embed_with_angles(near, metric, {1: 360})), pdist(near, metric)
    )


@pytest.mark.parametrize("turn", [360, 2 * np.pi])
def test_round_the_circle_distance_is_the_chord_in_the_columns_unit(turn):
    angles = points(0, turn)[:, [1]]
    chords = turn / np.pi * np.abs(np.sin(pdist(angles) * np.pi / turn))
    np.testing.assert_allclose(pdist(embed_with_angles(angles, "euclidean", {0: turn})), chords)


@pytest.mark.parametrize("low", [0, -180])
def test_a_groups_mean_is_its_circular_mean(low):
    groups = np.arange(400) % 4 - 1
    angles = (90.0 * groups + np.random.default_rng(0).normal(0, 1, 400) - low) % 360 + low
    unrolled = unroll_groups(angles, groups, 360)
    for group in range(-1, 3):
        expected = circmean(angles[groups == group], low + 360, low)
        assert unrolled[groups == group].mean() == pytest.approx(expected, abs=0.01)
