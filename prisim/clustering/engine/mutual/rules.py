"""The linkage rules: the squared distance between two clusters, and cheap lower bounds on it.

Each distance is symmetric to the last bit, which the search for mutual neighbours relies on.
"""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine import lanes
from prisim.clustering.engine.kdtree import empty_columns, squares_to_point
from prisim.clustering.engine.kernel_options import kernel_part
from prisim.clustering.engine.lanes import WIDTH, Lanes
from prisim.clustering.engine.mutual.clusters import (
    AVERAGE,
    COMPLETE,
    WARD,
    Clusters,
    centroid_step,
    corners,
)


class Scratch(NamedTuple):
    """One thread's working memory. Sized for the worst case, and mostly never touched."""

    pairs: np.ndarray  # (n + 1, 2) int32: clusters waiting to be opened
    ceilings: np.ndarray  # (n + 1,): the greatest squared distance that each pair could hold
    columns: np.ndarray  # (d, 2n + WIDTH): the points of two clusters
    weights: np.ndarray  # (2n + WIDTH,)
    evaluations: np.ndarray  # (WIDTH,): the count is first; the rest keeps other threads away


def new_scratch(clusters: Clusters, *, gathering: bool = False) -> Scratch:
    count, width = clusters.points, clusters.places.shape[1]
    gathered = 2 * count if gathering or clusters.rule == AVERAGE else 0
    return Scratch(
        np.empty((count + 1, 2), np.int32),
        np.empty(count + 1),
        empty_columns(gathered, width),
        np.zeros(gathered + WIDTH),
        np.zeros(WIDTH, np.int64),
    )


@kernel_part
def bulk_of(clusters: Clusters, cluster: int) -> float:
    """What, beside its centroid, `lower_bound` needs of a cluster. The bound grows with it."""
    return clusters.sizes[cluster] if clusters.rule == WARD else clusters.spreads[cluster]


@kernel_part
def lower_bound(rule: int, centroid_squares: Lanes, bulk: float, other_bulks: Lanes) -> Lanes:
    """A bound on the squared distance of clusters with such centroids. Takes lanes or numbers."""
    if rule == WARD:
        return centroid_squares * (2 * bulk * other_bulks / (bulk + other_bulks))
    if rule == COMPLETE:  # the greatest square is at least the mean square
        return centroid_squares + bulk + other_bulks
    return centroid_squares  # by Jensen's inequality


@kernel_part
def square_distance(clusters: Clusters, a: int, b: int, limit: float, scratch: Scratch) -> float:
    """The squared linkage distance; or, if that is above `limit`, any value above `limit`."""
    a, b = min(a, b), max(a, b)
    if clusters.rule == COMPLETE:
        return _farthest_square(clusters, a, b, limit, scratch)
    if clusters.rule == AVERAGE and b >= clusters.points:
        return _mean_distance(clusters, a, b, scratch) ** 2
    scratch.evaluations[0] += 1
    square = 0.0
    for axis in range(clusters.places.shape[1]):
        square += centroid_step(clusters, a, b, axis) ** 2
    return lower_bound(clusters.rule, square, bulk_of(clusters, a), bulk_of(clusters, b))


@kernel_part
def _box_squares(clusters: Clusters, a: int, b: int) -> tuple[float, float]:
    """Bounds (below, above) on the greatest square between two clusters, from their boxes."""
    places = clusters.places
    (low_a, high_a), (low_b, high_b) = corners(clusters, a), corners(clusters, b)
    floor = ceiling = 0.0
    for axis in range(places.shape[1]):
        span = max(
            places[high_a, axis] - places[low_b, axis], places[high_b, axis] - places[low_a, axis]
        )
        floor, ceiling = max(floor, span * span), ceiling + span * span
    return floor, ceiling


@kernel_part
def _farthest_square(
    clusters: Clusters, a: np.int64, b: np.int64, limit: float, scratch: Scratch
) -> float:
    """Branch and bound down the two clusters' own dendrograms, which opens few inner points."""
    pairs, ceilings = scratch.pairs, scratch.ceilings
    farthest, ceiling = _box_squares(clusters, a, b)
    top, evaluations = 0, 1
    while farthest <= limit:
        if ceiling > farthest and max(a, b) >= clusters.points:
            if (clusters.squares[a], a) < (clusters.squares[b], b):
                a, b = b, a
            first = np.int64(clusters.children[a - clusters.points, 0])
            second = np.int64(clusters.children[a - clusters.points, 1])
            floor, ceiling = _box_squares(clusters, first, b)
            other_floor, other_ceiling = _box_squares(clusters, second, b)
            farthest = max(farthest, floor, other_floor)
            a = first if ceiling >= other_ceiling else second
            pairs[top, 0], pairs[top, 1] = first + second - a, b
            ceilings[top], ceiling = min(ceiling, other_ceiling), max(ceiling, other_ceiling)
            top, evaluations = top + 1, evaluations + 2
            continue
        farthest = max(farthest, ceiling)
        if top == 0:
            break
        top -= 1
        a, b, ceiling = pairs[top, 0], pairs[top, 1], ceilings[top]
    scratch.evaluations[0] += evaluations
    return farthest


@kernel_part
def gather_points(clusters: Clusters, cluster: int, scratch: Scratch, at: int) -> int:
    """Copy a cluster's points and weights into the scratch from `at`; return where they end."""
    waiting = scratch.pairs
    waiting[0, 0], top = cluster, 1
    while top:
        top -= 1
        cluster = waiting[top, 0]
        while cluster >= clusters.points:
            waiting[top, 0] = clusters.children[cluster - clusters.points, 1]
            cluster, top = clusters.children[cluster - clusters.points, 0], top + 1
        for axis in range(len(scratch.columns)):
            scratch.columns[axis, at] = clusters.places[cluster, axis]
        scratch.weights[at] = clusters.sizes[cluster]
        at += 1
    return at


@kernel_part
def pool(rule: int, a: float, b: float) -> float:
    """Two pooled distances as one: the greater for COMPLETE, and the sum for AVERAGE."""
    return max(a, b) if rule == COMPLETE else a + b


@kernel_part
def pooled_distances(rule: int, gathered: Scratch, at: int, start: int, stop: int) -> Lanes:
    """For the `WIDTH` gathered points at `at`, their distances to points `start` to `stop`."""
    columns, weights = gathered.columns, gathered.weights
    pooled = lanes.filled(0.0)
    if rule == COMPLETE:
        for other in range(start, stop):
            pooled = lanes.maximum(pooled, squares_to_point(columns, at, columns, other))
        return lanes.root(pooled)
    for other in range(start, stop):
        distances = lanes.root(squares_to_point(columns, at, columns, other))
        pooled = pooled + distances * weights[np.uint32(other)]
    return pooled * lanes.load(weights, at)


@kernel_part
def _mean_distance(clusters: Clusters, a: int, b: int, scratch: Scratch) -> float:
    if clusters.sizes[a] > clusters.sizes[b]:  # the larger fills the lanes better
        a, b = b, a
    start = np.int64(0)
    middle = gather_points(clusters, a, scratch, start)
    stop = gather_points(clusters, b, scratch, middle)
    total = 0.0
    for at in range(middle, stop, WIDTH):
        sums = pooled_distances(clusters.rule, scratch, at, start, middle)
        total += lanes.total(lanes.where(lanes.first_lanes(stop - at), sums, 0.0))
    scratch.evaluations[0] += middle * (stop - middle)
    return total / (np.float64(clusters.sizes[a]) * clusters.sizes[b])
