"""Inputs that have broken other libraries."""

import tracemalloc

import numpy as np
import pytest

from prisim.clustering.engine.solving import solve
from prisim.clustering.engine.team import LocalTeam
from prisim.clustering.linkage import METHODS, linkage
from prisim.clustering.metrics import METRICS
from prisim.errors import InputError
from tests.clustering import oracles

each_method = pytest.mark.parametrize("method", METHODS)
# One column has shortcuts of its own, so a constant second column tests the general case.
each_width = pytest.mark.parametrize("width", [1, 2])


def along_an_axis(values, width):
    values = np.asarray(values)
    return values if width == 1 else np.column_stack([values, np.zeros_like(values)])


def heights(*arguments):
    return linkage(*arguments)[:, 2]


@each_width
def test_65537_even_steps_take_linear_memory(width):
    points = along_an_axis(np.arange(65537), width)
    linkage(points[:5000])  # loading the kernels is not part of it
    tracemalloc.start()
    tree = linkage(points)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    np.testing.assert_array_equal(tree[:, 2], np.ones(65536))
    oracles.assert_valid(tree)
    assert peak < 1000 * len(points)


@each_method
@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [1, 3])
def test_identical_points_merge_at_zero(method, metric, width):
    tree = linkage(np.full((1200, width), 0.1), method, metric)
    np.testing.assert_array_equal(tree[:, 2], np.zeros(1199))
    oracles.assert_valid(tree)


@each_width
def test_duplicates_merge_first(width):
    assert heights(along_an_axis([0, 0, 0, 1, 1, 5], width)).tolist() == [0, 0, 0, 1, 4]


def test_neighbours_on_a_diagonal_merge_first():
    tree = linkage([(-1, -1), (0, 0), (1, 1)])
    np.testing.assert_array_equal(tree, [[0, 1, np.sqrt(2), 2], [2, 3, np.sqrt(2), 3]])


@pytest.mark.parametrize("points", [[0, 1, 2, 3], [1, 2, 0, 3]])
def test_tied_complete_linkage_merges_closest_pairs(points):
    oracles.assert_merges_closest_pairs(points, linkage(points, "complete"), "complete")


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([0, np.nan, 1], "row 1, column 0 .* nan"),
        ([[0, 1], [2, 3], [4, -np.inf]], "row 2, column 1 .* -inf"),
        ([0, None, 1], "row 1"),
        (np.ma.masked_equal([0, 1, 2], 2), "row 2"),
        ([5.0], "at least 2 points, but got 1"),
        ([[1, 2, 3]], "at least 2 points, but got 1"),
        ([], "at least 2 points, but got 0"),
        (np.zeros((5, 0)), "no columns"),
        (np.zeros((2, 2, 2)), "shape"),
        (7, "shape"),
        ([[0, 1], [2]], "equal length"),
        (["a", "b"], "real numbers"),
        ([1j, 2], "real numbers"),
        ([-1.7e308, 1.7e308], "too far apart"),
        ([[-1.7e308, 0], [1.7e308, 0]], "too far apart"),
    ],
)
def test_bad_points_are_refused_by_cause(points, message):
    with pytest.raises(InputError, match=message):
        linkage(points)


def test_unknown_names_get_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'complete'"):
        linkage([0, 1], "compete")
    with pytest.raises(InputError, match="Did you mean 'euclidean'"):
        linkage([0, 1], "single", "euclidian")


def test_mahalanobis_uses_the_sample_covariance():
    np.testing.assert_allclose(heights([(0, 0), (1, 0), (0, 1)], "single", "mahalanobis"), [2, 2])


X = np.array([0.0, 1, 3, 7])


@pytest.mark.parametrize(
    "points",
    [
        np.column_stack([X, 0.1 * X]),
        np.column_stack([X, 0.1 * X]).astype(np.float32),
        np.column_stack([X + 9.4e9, 0.1 * (X + 9.4e9)]),
        np.column_stack([X, np.full(4, 0.1)]),
        np.outer(X, np.linspace(0.1, 3, 9)),
    ],
    ids=["multiple", "float32", "far from the origin", "constant", "more columns than points"],
)
def test_mahalanobis_works_within_the_subspace_of_the_data(points):
    expected = [0.323, 0.646, 1.292]
    np.testing.assert_allclose(heights(points, "single", "mahalanobis"), expected, atol=5e-4)


def test_mahalanobis_keeps_a_thin_but_real_direction():
    points = oracles.untied_points("uniform", 100, 2, seed=0)
    thin = linkage(points @ [[1, 1], [0, 1e-8]], "single", "mahalanobis")
    np.testing.assert_allclose(thin, linkage(points, "single", "mahalanobis"), rtol=1e-5)


@each_method
@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_units_do_not_change_the_tree(method, metric):
    mhz_and_us = np.random.default_rng(0).normal([9400, 1], [50, 0.1], (200, 2))
    expected = linkage(mhz_and_us, method, metric)
    for units in [1e6, 1e-6], [1e200, 1e-200]:
        np.testing.assert_allclose(linkage(mhz_and_us * units, method, metric), expected, rtol=1e-9)


@each_method
@each_width
def test_differences_are_exact_far_from_the_origin(method, width):
    assert heights(along_an_axis(np.float32([10000, 10001]), width), method).tolist() == [1]
    points = 9.4e9 + 1e-3 * oracles.untied_points("blobs", 300, width, seed=0)
    np.testing.assert_allclose(heights(points, method), heights(points - 9.4e9, method), rtol=1e-12)


def test_epoch_nanoseconds_lose_no_precision():
    assert heights(1_800_000_000_000_000_000 + np.array([0, 1, 4])).tolist() == [1, 3]


@each_method
@each_width
@pytest.mark.parametrize("scale", [1e200, 1e-200, 1e307, 1e-307])
def test_heights_scale_with_the_data(method, width, scale):
    points = along_an_axis([0.0, 1, 3], width)
    np.testing.assert_allclose(heights(points * scale, method), heights(points, method) * scale)


@each_method
@each_width
def test_powers_of_two_keep_their_smallest_gaps(method, width):
    tree = linkage(along_an_axis(2.0 ** np.arange(1000), width), method)
    oracles.assert_valid(tree)
    np.testing.assert_allclose(tree[:20, 2], heights(2.0 ** np.arange(21), method), rtol=1e-9)


@pytest.mark.parametrize("method", ["single", "complete", "ward"])
@pytest.mark.parametrize("name", oracles.AWKWARD)
def test_awkward_layouts_take_nearly_linear_work(method, name):
    def work_per_point(count):
        points = oracles.awkward_points(name, count)
        tree, [work] = solve(points, method, LocalTeam(2))
        oracles.assert_valid(tree)
        return work / len(points)

    # Quadratic work would grow eightfold. Round a circle every point has a farthest partner
    # that boxes can hardly tell from its neighbours, which is known to cost n^1.5.
    growth = 3.5 if (method, name) == ("complete", "circle") else 2
    assert work_per_point(40_000) < growth * work_per_point(5000)


@pytest.mark.parametrize("name", oracles.AWKWARD)
def test_awkward_layouts_keep_average_linkage_quadratic(name):
    points = oracles.awkward_points(name, 5000)
    tree, [work] = solve(points, "average", LocalTeam(2))
    oracles.assert_valid(tree)
    assert work < 10 * len(np.unique(points, axis=0)) ** 2


def test_average_linkage_of_one_column_takes_linear_work():
    points = oracles.untied_points("uniform", 40_000, 1, seed=0)
    assert solve(points, "average", LocalTeam(2))[1][0] < 20 * len(points)
