import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, strategies as st
from hypothesis.extra.numpy import arrays

from prisim.clustering.engine import edges
from prisim.clustering.engine.mutual import distance_table
from prisim.clustering.engine.single import spanning_tree
from prisim.clustering.engine.solving import solve
from prisim.clustering.engine.team import LocalTeam
from prisim.clustering.linkage import METHODS, linkage
from prisim.clustering.metrics import METRICS, embed
from tests.clustering import oracles

each_method = pytest.mark.parametrize("method", METHODS)
seeds = st.integers(0, 2**32)
shapes = st.sampled_from(oracles.UNTIED_SHAPES)


@each_method
@pytest.mark.parametrize("metric", METRICS)
@given(shapes, st.integers(20, 400), st.integers(1, 7), seeds)
def test_agrees_with_scipy_on_untied_points(method, metric, shape, count, width, seed):
    # SciPy inverts the covariance, which is too ill-conditioned for it along a line.
    shape = "blobs" if (metric, shape) == ("mahalanobis", "growing gaps") else shape
    points = oracles.untied_points(shape, count, width, seed)
    oracles.assert_same_as_scipy(points, linkage(points, method, metric), method, metric)


@each_method
@given(shapes, st.integers(2, 600), st.sampled_from([2, 3, 5, 12, 40]), st.integers(1, 9), seeds)
def test_any_number_of_threads_agrees_with_scipy(method, shape, count, width, threads, seed):
    points = oracles.untied_points(shape, count, width, seed)
    tree, _ = solve(points, method, LocalTeam(threads))
    oracles.assert_same_as_scipy(points, tree, method)


@each_method
@pytest.mark.parametrize("shape", oracles.UNTIED_SHAPES)
def test_agrees_with_scipy_on_thousands_of_points(method, shape):
    points = oracles.untied_points(shape, 4100, 3, seed=1)
    oracles.assert_same_as_scipy(points, linkage(points, method), method)


@each_method
@pytest.mark.parametrize("metric", METRICS)
@given(
    arrays(
        float,
        st.tuples(st.integers(2, 40), st.integers(1, 4)),
        elements=st.integers(-3, 3),
        fill=st.nothing(),
    )
)
def test_tied_points_merge_closest_pairs(method, metric, points):
    tree = linkage(points, method, metric)
    oracles.assert_merges_closest_pairs(embed(points, metric), tree, method)


@each_method
@pytest.mark.parametrize(("width", "levels"), [(1, 150), (2, 12), (3, 5), (12, 2), (20, 2)])
def test_larger_tied_sets_merge_closest_pairs(method, width, levels):
    points = oracles.quantised_points(160, width, levels)
    tree, _ = solve(points, method, LocalTeam(3))
    oracles.assert_merges_closest_pairs(points, tree, method)


@each_method
def test_ties_along_a_chain_merge_closest_pairs(method):
    # Gaps that grow stall the rounds; each comes twice, so the chains meet ties.
    gaps = np.concatenate([np.arange(1, 100), [99, 99], np.arange(99, 0, -1)])
    points = np.outer(gaps.cumsum(), [3, 4])
    oracles.assert_merges_closest_pairs(points, linkage(points, method), method)


@each_method
@given(st.integers(2, 3000), st.integers(1, 4), st.integers(1, 30), st.integers(2, 9), seeds)
def test_ties_fall_the_same_way_for_any_team(method, count, width, levels, threads, seed):
    points = oracles.quantised_points(count, width, levels, seed)
    alone, _ = solve(points, method, LocalTeam(1))
    shared, _ = solve(points, method, LocalTeam(threads))
    np.testing.assert_array_equal(shared, alone)


def test_single_linkage_breaks_ties_by_lowest_rows():
    square = [(1, 1), (0, 0), (1, 0), (0, 1)]
    np.testing.assert_array_equal(linkage(square), [[0, 2, 1, 2], [3, 4, 1, 3], [1, 5, 1, 4]])


def test_points_and_edges_can_travel_in_many_pieces(monkeypatch):
    monkeypatch.setattr(spanning_tree, "_PIECE", 100)
    monkeypatch.setattr(spanning_tree, "_LEAST_PART", 1)
    monkeypatch.setattr(edges, "_PIECE", 50)
    points = oracles.untied_points("blobs", 1000, 3, seed=0)
    points = points[points[:, 0].argsort()]  # most pieces then hold nothing for most cells
    oracles.assert_same_as_scipy(points, solve(points, "single", LocalTeam(3))[0], "single")
    tied = oracles.quantised_points(200, 2, 15)
    oracles.assert_merges_closest_pairs(tied, solve(tied, "single", LocalTeam(3))[0], "single")


@pytest.mark.parametrize("method", ["complete", "average"])
@given(shapes, st.integers(20, 300), st.sampled_from([2, 12, 20]), seeds)
def test_exact_when_few_clusters_keep_a_row_of_the_table(method, shape, count, width, seed):
    points = oracles.untied_points(shape, count, width, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(distance_table, "_LEAST_ENTRIES", 0)
        patch.setattr(distance_table, "_ENTRIES_PER_POINT", 2)
        tree = linkage(points, method)
    oracles.assert_same_as_scipy(points, tree, method)


def test_average_of_a_cluster_that_grows_point_by_point_stays_quadratic(monkeypatch):
    monkeypatch.setattr(distance_table, "_LEAST_ENTRIES", 0)
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(1200, 13))
    radii = 1.01 ** np.arange(1200)[:, None]
    points = radii * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    tree, [work] = solve(points, "average", LocalTeam(1))
    oracles.assert_same_as_scipy(points, tree, "average")
    assert work < 10 * len(points) ** 2


@each_method
def test_input_is_left_alone_in_any_layout(method):
    points = oracles.untied_points("blobs", 300, 3, seed=0)
    expected = linkage(points.copy(), method)
    points.flags.writeable = False
    for layout in points, np.asfortranarray(points), points.astype(">f8"), points.tolist():
        np.testing.assert_array_equal(linkage(layout, method), expected)


def _all_methods(seed):
    points = oracles.untied_points("blobs", 5000, 3, seed)
    return np.stack([linkage(points, method) for method in METHODS])


def test_can_be_called_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(_all_methods, range(4)))
    np.testing.assert_array_equal(together, [_all_methods(seed) for seed in range(4)])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_can_be_called_after_fork():
    expected = _all_methods(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        np.testing.assert_array_equal(pool.apply_async(_all_methods, [0]).get(120), expected)
