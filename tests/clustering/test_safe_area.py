import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.cluster.hierarchy import linkage

from prisim.clustering.cuts.cut import cut
from prisim.clustering.cuts.safe_area import automatic_cut

METHODS = ["single", "complete", "average", "ward"]
SIZES = [102, 340, 1000, 1020, 2720]
LAMBDAS = {
    ("single", "euclidean"): 19.90,
    ("single", "mahalanobis"): 0.101,
    ("complete", "euclidean"): 20.09,
}
OUTLIERS = {
    "lost and spurious pulses": [2660, 3100, 412],
    "far apart": [1e4, 1e6, 6e7],
    "together": [5000, 5000.01, 5000.03],
    "between levels": [1010, 1207, 1501.5],
    "in one gap": [1305, 1310, 1316],
}


def train(seed, count, tick=None):
    """34 levels 20 µs apart, ±0.05 µs, and the level of each interval."""
    rng = np.random.default_rng(seed)
    levels = (np.arange(count) + rng.integers(34)) % 34
    pri_us = 1000 + 20 * levels + rng.uniform(-0.05, 0.05, count)
    if tick == "intervals":
        pri_us = np.round(pri_us / 0.025) * 0.025
    if tick == "arrival times":
        pri_us = np.diff(np.round(np.cumsum([0, *pri_us]) / 0.025) * 0.025)
    return pri_us, levels


def tree_of(points, method="single", metric="euclidean"):
    return linkage(np.reshape(points, (len(points), -1)).astype(float), method, metric)


def groups_of(tree):
    """Each point's group, or -1 for an outlier."""
    found = automatic_cut(tree)
    labels = cut(tree, height=found.height)
    return np.where(np.bincount(labels)[labels] >= found.least_group, labels, -1)


def assert_same_groups(found, truth):
    assert len(set(zip(found, truth, strict=True))) == len(set(found)) == len(set(truth))


@pytest.mark.parametrize(("method", "metric"), LAMBDAS)
@pytest.mark.parametrize("tick", [None, "intervals", "arrival times"])
@pytest.mark.parametrize("count", SIZES)
def test_the_34_level_train_gives_its_lambda(method, metric, tick, count):
    for seed in range(3):
        pri_us, levels = train(seed, count, tick)
        tree = tree_of(pri_us, method, metric)
        found = automatic_cut(tree)
        assert found.clear
        ends = np.array([np.percentile(pri_us[levels == level], [0, 100]) for level in range(34)])
        near, far = (0, 1) if method == "single" else (1, 0)
        scale = pri_us.std(ddof=1) if metric == "mahalanobis" else 1
        assert found.area.lambda_ == pytest.approx((ends[1:, near] - ends[:-1, far]).min() / scale)
        # The published 0.101 has the spread of whole cycles, which a part cycle changes.
        if count >= 1000 and (metric == "euclidean" or count % 34 == 0):
            assert found.area.lambda_ == pytest.approx(LAMBDAS[method, metric], rel=0.005)
        assert_same_groups(groups_of(tree), levels)


@pytest.mark.parametrize("method", ["single", "complete"])
@pytest.mark.parametrize("outliers", OUTLIERS)
@pytest.mark.parametrize("tick", [None, "arrival times"])
def test_three_outliers_do_not_decide_lambda(method, outliers, tick):
    for seed, count in enumerate([1000, 1000, 1360, 2000]):
        pri_us, levels = train(seed, count, tick)
        tree = tree_of([*pri_us, *OUTLIERS[outliers]], method)
        assert automatic_cut(tree).area.lambda_ == pytest.approx(
            LAMBDAS[method, "euclidean"], rel=0.005
        )
        groups = groups_of(tree)
        assert_same_groups(groups[:-3], levels)
        assert groups[-3:].tolist() == [-1, -1, -1]


@pytest.mark.parametrize("seed", range(3))
def test_lost_and_spurious_pulses_leave_lambda_alone(seed):
    rng = np.random.default_rng(seed)
    toa_us = train(seed, 1000)[0].cumsum()
    toa_us = np.sort(np.r_[toa_us[rng.random(1000) > 0.04], rng.uniform(0, toa_us[-1], 15)])
    found = automatic_cut(tree_of(np.diff(toa_us), "complete"))
    assert found.clear
    assert found.area.lambda_ == pytest.approx(20.09, rel=0.005)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("count", [40, 1000])
def test_blobs_are_found_at_any_scale(method, columns, count):
    rng = np.random.default_rng(count + columns)
    truth = rng.integers(4, size=count)
    points = 30.0 * truth[:, None] + rng.standard_normal((count, columns))
    tree = tree_of(points, method)
    for scale in (1, 1e-200, 1e200):
        assert automatic_cut(tree * [1, 1, scale, 1]).clear
        assert_same_groups(groups_of(tree * [1, 1, scale, 1]), truth)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("shape", ["uniform", "normal"])
def test_data_without_groups_have_no_clear_gap(method, columns, shape):
    for seed in range(4):
        points = getattr(np.random.default_rng(seed), shape)(size=(1000, columns))
        assert "no clear gap" in automatic_cut(tree_of(points, method)).verdict


@pytest.mark.parametrize("method", METHODS)
def test_exact_levels_are_groups(method):
    for levels in ([100, 200, 450], 1000 + 20 * np.arange(34)):
        pri_us = np.tile(levels, 20)
        assert "one repeated value" in automatic_cut(tree_of(pri_us, method)).verdict
        assert_same_groups(groups_of(tree_of(pri_us, method)), pri_us)


def test_many_small_groups():
    truth = np.arange(1500) // 3
    points = truth + np.random.default_rng(0).uniform(0, 0.01, 1500)
    assert_same_groups(groups_of(tree_of(points)), truth)


def test_a_rare_group_that_stands_apart_is_a_group():
    points = np.random.default_rng(0).standard_normal((1000, 2))
    points[:20] += 40
    assert_same_groups(groups_of(tree_of(points)), np.arange(1000) < 20)


@pytest.mark.parametrize("spread", [0, 1])
def test_outliers_of_one_group_are_reported(spread):
    points = [*np.random.default_rng(0).uniform(0, spread, 500), 40, 70, -55]
    assert automatic_cut(tree_of(points)).area is None
    assert groups_of(tree_of(points)).tolist() == [0] * 500 + [-1] * 3


@pytest.mark.parametrize(
    ("points", "groups"),
    [
        ([0, 1], [0, 0]),
        ([5, 5, 5], [0, 0, 0]),
        ([0, 1, 10], [0, 0, 1]),
        ([0, 1, 2, 3], [0, 0, 0, 0]),
        ([0, 1, 10, 11], [0, 0, 1, 1]),
        ([0, 0, 0, 1, 1, 5], [0, 0, 0, 1, 1, 2]),
        ([7] * 1200, [0] * 1200),
    ],
)
def test_tiny_and_tied_inputs(points, groups):
    assert groups_of(tree_of(points)).tolist() == groups


@pytest.mark.filterwarnings("error")
@given(
    st.lists(st.integers(0, 9) | st.floats(-1e6, 1e6), min_size=2, max_size=600),
    st.sampled_from(METHODS),
)
def test_the_cut_lies_in_its_safe_area_and_leaves_few_outliers(points, method):
    tree = tree_of(points, method)
    found = automatic_cut(tree)
    if found.area:
        assert found.area.lower <= found.height < found.area.upper <= found.area.lambda_
        assert {found.area.lower, found.area.upper, found.area.lambda_} <= set(tree[:, 2])
    assert np.count_nonzero(groups_of(tree) == -1) <= max(3, 0.1 * len(points))
