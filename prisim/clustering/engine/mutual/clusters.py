"""Every cluster there has been, as arrays that only grow.

Clusters 0 to n - 1 are the distinct points, and cluster n + i is the result of merge i.
"""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine.kernel_options import kernel_part

# How the distance between clusters is found. In one column clusters are intervals, whose average
# distance is that of their centroids.
COMPLETE, WARD, AVERAGE, AVERAGE_ON_LINE = range(4)


class Clusters(NamedTuple):
    rule: int
    points: int  # n
    # (2n - 1 or more, d): centroids. For COMPLETE, then two corners of each merge's bounding box.
    places: np.ndarray
    # (2n - 1, d): what rounding took from each centroid. With it, differences of centroids stay
    # exact far from the origin.
    residuals: np.ndarray
    sizes: np.ndarray  # (2n - 1,) int32: input rows
    spreads: np.ndarray  # (2n - 1,): mean squared distance to the centroid
    squares: np.ndarray  # (2n - 1,): squared height
    children: np.ndarray  # (n - 1, 2) int32
    merged: np.ndarray  # (2n - 1,) bool: is now part of another
    made: np.ndarray  # (1,): clusters so far


def singletons(points: np.ndarray, copies: np.ndarray, rule: int) -> Clusters:
    count, width = points.shape
    total = 2 * count - 1
    clusters = Clusters(
        rule,
        count,
        np.empty((2 * total if rule == COMPLETE else total, width)),
        np.zeros((total, width)),
        np.empty(total, np.int32),
        np.zeros(total),
        np.zeros(total),
        np.empty((count - 1, 2), np.int32),
        np.zeros(total, bool),
        np.array([count]),
    )
    clusters.places[:count], clusters.sizes[:count] = points, copies
    return clusters


@kernel_part
def corners(clusters: Clusters, cluster: int) -> tuple[np.uint64, np.uint64]:
    """The rows of `places` with a cluster's lowest and highest coordinates. A point is both."""
    is_merge = np.int64(cluster >= clusters.points)
    low = cluster + is_merge * (cluster - 1)
    return np.uint64(low), np.uint64(low + is_merge)


@kernel_part
def centroid_step(clusters: Clusters, a: int, b: int, axis: int) -> float:
    places, residuals = clusters.places, clusters.residuals
    return (places[b, axis] - places[a, axis]) + (residuals[b, axis] - residuals[a, axis])


@kernel_part
def merge(clusters: Clusters, a: int, b: int, square: float) -> int:
    """Record the merge of two clusters at a squared height, and return the new cluster. O(d)."""
    places, new = clusters.places, clusters.made[0]
    clusters.made[0] += 1
    clusters.children[new - clusters.points, 0], clusters.children[new - clusters.points, 1] = a, b
    clusters.merged[a] = clusters.merged[b] = True
    clusters.sizes[new] = clusters.sizes[a] + clusters.sizes[b]
    # Rounding must not put a cluster below its parts.
    clusters.squares[new] = max(square, clusters.squares[a], clusters.squares[b])
    share_a, share_b = (
        clusters.sizes[a] / clusters.sizes[new],
        clusters.sizes[b] / clusters.sizes[new],
    )
    spread = share_a * clusters.spreads[a] + share_b * clusters.spreads[b]
    for axis in range(places.shape[1]):
        step = centroid_step(clusters, a, b, axis)
        spread += share_a * share_b * step * step
        start, shift = places[a, axis], clusters.residuals[a, axis] + share_b * step
        places[new, axis] = centroid = start + shift
        moved = centroid - start  # Knuth's two-sum
        clusters.residuals[new, axis] = (start - (centroid - moved)) + (shift - moved)
    clusters.spreads[new] = spread
    if clusters.rule == COMPLETE:
        low, high = corners(clusters, new)
        (low_a, high_a), (low_b, high_b) = corners(clusters, a), corners(clusters, b)
        for axis in range(places.shape[1]):
            places[low, axis] = min(places[low_a, axis], places[low_b, axis])
            places[high, axis] = max(places[high_a, axis], places[high_b, axis])
    return new
