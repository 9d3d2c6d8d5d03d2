"""The two searches of a cell's tree. Each takes `WIDTH` queries down the tree together."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine import kdtree, lanes
from prisim.clustering.engine.kdtree import KdTree
from prisim.clustering.engine.kernel_options import kernel
from prisim.clustering.engine.lanes import TAG_BITS, WIDTH
from prisim.clustering.engine.team import steps

NEIGHBOURS = 8  # counting the point itself
MIXED = -1
_TAG_MASK = (1 << TAG_BITS) - 1

# Listed neighbours are ranked by squares cut short by their tags, so to this relative precision.
RANKING_SLACK = 1 + 2.0 ** (TAG_BITS - 51)


class Labels(NamedTuple):
    points: np.ndarray  # (n,) int32: each point's component
    nodes: np.ndarray  # (nodes,) int32: the component of all of a node's points, or MIXED
    least_rows: np.ndarray  # (nodes,) int32: the lowest of a node's rows


class Queries(NamedTuple):
    """Points that look for the nearest point of another component. Arrays are padded."""

    columns: np.ndarray  # (d, m)
    labels: np.ndarray  # (m,) float64
    squares: np.ndarray  # (m,) in: how far to look. Out: the distance found, or a lower bound
    found: np.ndarray  # (m,) int32, out: a position in the tree, or -1


def list_neighbours(tree: KdTree) -> tuple[np.ndarray, np.ndarray, int]:
    """Each point's nearest neighbours (n, NEIGHBOURS), its horizon (n,), and the evaluations.

    No point missing from a list has a squared distance below that list's horizon.
    """
    lists = np.empty((len(tree.ids), NEIGHBOURS), np.int32), np.empty(len(tree.ids))
    stack, keys = tree.new_stack(), np.empty((NEIGHBOURS, WIDTH))
    spans = steps(len(tree.nodes), len(tree.columns))
    counts = [_list_neighbours(tree, homes, lists, stack, keys) for homes in spans]
    return *lists, sum(counts)


@kernel
def _list_neighbours(
    tree: KdTree,
    homes: tuple[int, int],
    lists: tuple[np.ndarray, np.ndarray],
    stack: np.ndarray,
    keys: np.ndarray,
) -> int:
    (neighbours, horizons), columns, bits = lists, tree.columns, keys.view(np.int64)
    evaluations = 0
    for home in range(homes[0], homes[1]):
        if tree.nodes[home].right:
            continue
        start, count = tree.nodes[home].start, tree.nodes[home].stop - tree.nodes[home].start
        far = lanes.filled(np.inf)
        ranking = (far, far, far, far, far, far, far, far)
        stack[0], top = 0, 1
        while top:
            top -= 1
            index = stack[top]
            node = tree.nodes[index]
            gaps = kdtree.squares_to_box(columns, start, tree.boxes, index)
            active = (gaps <= ranking[-1]) & lanes.first_lanes(count)
            if not active:
                continue
            if node.right:
                toward = columns[node.axis, start + lanes.lowest_lane(active)]
                top = kdtree.push_children(tree, index, toward, stack, top)
                continue
            evaluations += count * (node.stop - node.start)
            for other in range(node.start, node.stop):
                squares = kdtree.squares_to_point(columns, start, columns, other)
                ranking = lanes.insert_tagged(ranking, squares, other)
        for rank in range(NEIGHBOURS):
            lanes.store(keys[rank], 0, ranking[rank])
        for lane in range(count):
            for rank in range(NEIGHBOURS):
                neighbours[start + lane, rank] = bits[rank, lane] & _TAG_MASK
            horizons[start + lane] = np.int64(bits[-1, lane] & ~_TAG_MASK).view(np.float64)
    return evaluations


def separate_labels(tree: KdTree) -> Labels:
    """Every point in a component of its own. `label_nodes` completes them before a search."""
    nodes, least_rows = np.empty((2, len(tree.nodes)), np.int32)
    _fit_least_rows(tree, least_rows)
    return Labels(np.arange(len(tree.ids), dtype=np.int32), nodes, least_rows)


@kernel
def _fit_least_rows(tree: KdTree, least_rows: np.ndarray) -> None:
    for index in range(len(least_rows) - 1, -1, -1):
        kdtree.fit_least(tree, index, tree.ids, least_rows)


@kernel
def label_nodes(tree: KdTree, labels: Labels) -> None:
    for index in range(len(tree.nodes) - 1, -1, -1):
        node = tree.nodes[index]
        if node.right:
            label = labels.nodes[index + 1]
            differences = label ^ labels.nodes[node.right]
        else:
            label = labels.points[node.start]
            differences = 0
            for point in range(node.start + 1, node.stop):
                differences |= label ^ labels.points[np.uint32(point)]
        labels.nodes[index] = MIXED if differences else label


@kernel
def find_outsiders(
    tree: KdTree, labels: Labels, queries: Queries, span: tuple[int, int], stack: np.ndarray
) -> int:
    """Answer a (start, stop) span of the queries, and return the distances evaluated.

    Of equally near points the one with the lowest row wins, as the order of edges demands.
    """
    evaluations = 0
    for start in range(span[0], span[1], WIDTH):
        asking = lanes.first_lanes(span[1] - start)
        own, limits = lanes.load(queries.labels, start), lanes.load(queries.squares, start)
        found, found_rows = lanes.filled(-1.0), lanes.filled(np.inf)
        floors = lanes.filled(np.inf)
        stack[0], top = 0, min(len(tree.nodes), 1)  # a cell can be empty
        while top:
            top -= 1
            index = stack[top]
            node = tree.nodes[index]
            foreign = (own != labels.nodes[index]) & asking
            if not foreign:
                continue
            gaps = kdtree.squares_to_box(queries.columns, start, tree.boxes, index)
            active = (gaps <= limits) & foreign
            # Seen from far enough, a whole group of points rounds to one distance. Steering by
            # rows then finds the winner without visiting the rest.
            tied = (gaps == limits) & active
            if tied:
                active &= ~tied | (labels.least_rows[index] <= found_rows)
            if node.right and active:
                toward = queries.columns[node.axis, start + lanes.lowest_lane(active)]
                if tied & active == active:
                    lower_left = labels.least_rows[index + 1] == labels.least_rows[index]
                    toward = -np.inf if lower_left else np.inf
                top = kdtree.push_children(tree, index, toward, stack, top)
                continue
            if not active:
                floors = lanes.where(foreign, lanes.minimum(floors, gaps), floors)
                continue
            evaluations += lanes.count_lanes(foreign) * (node.stop - node.start)
            for other in range(node.start, node.stop):
                squares = kdtree.squares_to_point(queries.columns, start, tree.columns, other)
                foreign = own != labels.points[other]
                floors = lanes.where(foreign, lanes.minimum(floors, squares), floors)
                better = (squares <= limits) & foreign & asking
                if better:
                    better &= (squares != limits) | (tree.ids[other] <= found_rows)
                    limits = lanes.where(better, squares, limits)
                    found = lanes.where(better, other, found)
                    found_rows = lanes.where(better, tree.ids[other], found_rows)
        lanes.store(queries.squares, start, lanes.where(asking, floors, limits))
        for lane in range(min(WIDTH, span[1] - start)):
            queries.found[start + lane] = lanes.lane(found, lane)
    return evaluations
