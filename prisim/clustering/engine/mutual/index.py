"""A k-d tree of the live clusters' centroids, and the search for a cluster's nearest neighbour."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine import kdtree, lanes
from prisim.clustering.engine.edges import pack_ends
from prisim.clustering.engine.kdtree import KdTree
from prisim.clustering.engine.kernel_options import kernel, kernel_part
from prisim.clustering.engine.lanes import WIDTH
from prisim.clustering.engine.mutual.clusters import Clusters
from prisim.clustering.engine.mutual.rules import Scratch, bulk_of, lower_bound, square_distance

VACANT = -1

# The tree holds rounded centroids. Bounds give way by this much of each coordinate, and limits
# by this factor, so that rounding never hides a neighbour.
_COORDINATE_SLACK = 2.0**-51
_LIMIT_SLACK = 1 + 1e-9
_NO_LIMIT = 1e308  # finite, so that empty nodes are pruned


class Index(NamedTuple):
    tree: KdTree  # `ids` holds each slot's cluster, or VACANT
    bulks: np.ndarray  # (slots + WIDTH,): see `bulk_of`
    least_bulks: np.ndarray  # (nodes,)


def build_index(clusters: Clusters, live: np.ndarray) -> Index:
    """Takes over `live`, the int32 clusters to index. O(d m log m)."""
    columns = kdtree.empty_columns(len(live), clusters.places.shape[1])
    _gather_centroids(clusters.places, live, columns)
    tree = kdtree.build_tree(columns, live)
    index = Index(tree, np.ones(len(live) + WIDTH), np.empty(len(tree.nodes)))
    _gather_bulks(clusters, index)
    return index


@kernel
def _gather_centroids(places: np.ndarray, live: np.ndarray, columns: np.ndarray) -> None:
    for slot in range(len(live)):
        for axis in range(len(columns)):
            columns[axis, slot] = places[live[slot], axis]


@kernel
def _gather_bulks(clusters: Clusters, index: Index) -> None:
    for slot, cluster in enumerate(index.tree.ids):
        index.bulks[slot] = bulk_of(clusters, np.int64(cluster))
    for at in range(len(index.least_bulks) - 1, -1, -1):
        kdtree.fit_least(index.tree, np.int64(at), index.bulks, index.least_bulks)


@kernel_part
def replace(clusters: Clusters, index: Index, slot: int, cluster: int, path: np.ndarray) -> None:
    """Put a cluster, or VACANT, in a slot, and refit the boxes above it. O(d depth)."""
    tree, boxes = index.tree, index.tree.boxes
    tree.ids[slot] = cluster
    index.bulks[slot] = np.inf
    if cluster != VACANT:
        index.bulks[slot] = bulk_of(clusters, cluster)
        for axis in range(len(tree.columns)):
            tree.columns[axis, slot] = clusters.places[cluster, axis]
    at = depth = 0
    while tree.nodes[at].right:
        path[depth], depth = at, depth + 1
        at = at + 1 if slot < tree.nodes[at + 1].stop else tree.nodes[at].right
    kdtree.fit_least(tree, at, index.bulks, index.least_bulks)
    for axis in range(len(tree.columns)):
        row, low, high = tree.columns[axis], np.inf, -np.inf
        for other in range(tree.nodes[at].start, tree.nodes[at].stop):
            if tree.ids[other] != VACANT:
                low, high = min(low, row[other]), max(high, row[other])
        boxes[at, 0, axis], boxes[at, 1, axis] = low, high
    for level in range(depth - 1, -1, -1):
        at = path[level]
        right = tree.nodes[at].right
        kdtree.fit_least(tree, at, index.bulks, index.least_bulks)
        for axis in range(len(tree.columns)):
            boxes[at, 0, axis] = min(boxes[at + 1, 0, axis], boxes[right, 0, axis])
            boxes[at, 1, axis] = max(boxes[at + 1, 1, axis], boxes[right, 1, axis])


@kernel_part
def tie_rank(a: int, b: int) -> np.uint64:
    """A fixed order of equally distant pairs, with no two alike.

    It is scrambled, because in the order of their numbers the points of a grid would form one
    long chain, with a single mutual pair at its end.
    """
    rank = np.uint64(pack_ends(a, b)) * np.uint64(0x9E3779B97F4A7C15)
    return (rank ^ (rank >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)


@kernel_part
def is_nearer(cluster: int, other: int, square: float, held: int, held_square: float) -> bool:
    if square != held_square:
        return square < held_square
    return tie_rank(cluster, other) < tie_rank(cluster, held)


@kernel
def find_nearest(
    clusters: Clusters,
    index: Index,
    slots: np.ndarray,
    answers: tuple[np.ndarray, np.ndarray],
    scratch: Scratch,
    stack: np.ndarray,
) -> None:
    """For each of `slots`, the slot of its nearest other cluster and their squared distance."""
    tree, rule = index.tree, clusters.rule
    for query in range(len(slots)):
        slot = np.uint32(slots[query])
        cluster, bulk = np.int64(tree.ids[slot]), index.bulks[slot]
        nearest, nearest_cluster, least, limit = -1, np.int64(-1), np.inf, _NO_LIMIT
        stack[0], top = 0, 1
        while top:
            top -= 1
            at = stack[top]
            node = tree.nodes[at]
            # Until there is a limit nothing can be pruned, so the way down needs no tests.
            if nearest >= 0:
                gap = _square_to_box(tree, slot, at)
                if not lower_bound(rule, gap, bulk, index.least_bulks[at]) <= limit:
                    continue
            elif tree.boxes[at, 0, 0] == np.inf:
                continue
            if node.right:
                top = kdtree.push_children(tree, at, tree.columns[node.axis, slot], stack, top)
                continue
            for start in range(node.start, node.stop, WIDTH):
                gaps = _squares_to_slots(tree, slot, start)
                bounds = lower_bound(rule, gaps, bulk, lanes.load(index.bulks, start))
                open_lanes = (bounds <= limit) & lanes.first_lanes(node.stop - start)
                while open_lanes:
                    likeliest = bounds == lanes.smallest(lanes.where(open_lanes, bounds, np.inf))
                    lane = lanes.lowest_lane(likeliest & open_lanes)
                    open_lanes ^= 1 << lane
                    other = np.int64(tree.ids[start + lane])
                    if other in (cluster, VACANT):
                        continue
                    square = square_distance(clusters, cluster, other, least, scratch)
                    if is_nearer(cluster, other, square, nearest_cluster, least):
                        nearest, nearest_cluster, least = start + lane, other, square
                        limit = square * _LIMIT_SLACK
                        open_lanes &= bounds <= limit
        answers[0][query], answers[1][query] = nearest, least


@kernel_part
def _square_to_box(tree: KdTree, slot: int, at: int) -> float:
    square = 0.0
    for axis in range(len(tree.columns)):
        value = tree.columns[axis, slot]
        gap = max(tree.boxes[at, 0, axis] - value, value - tree.boxes[at, 1, axis])
        square += max(gap - abs(value) * _COORDINATE_SLACK, 0.0) ** 2
    return square


@kernel_part
def _squares_to_slots(tree: KdTree, slot: int, start: int) -> lanes.Lanes:
    squares = lanes.filled(0.0)
    for axis in range(len(tree.columns)):
        value, others = tree.columns[axis, slot], lanes.load(tree.columns[axis], start)
        gaps = lanes.maximum(others - value, value - others) - abs(value) * _COORDINATE_SLACK
        gaps = lanes.maximum(gaps, 0.0)
        squares = squares + gaps * gaps
    return squares
