"""A k-d tree whose leaves fit one set of lanes, and the distances that searches of it need."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine import lanes
from prisim.clustering.engine.kernel_options import kernel, kernel_part
from prisim.clustering.engine.lanes import WIDTH, Lanes

# Halving a box gives the best-shaped nodes, but on geometric spacing it peels off a few points
# at a time. From this depth on, splits follow the points instead.
_HALVING_DEPTH = 40

NODE = np.dtype(
    [("start", "i4"), ("stop", "i4"), ("right", "i4"), ("axis", "i4"), ("split", "f8")], align=True
)


class KdTree(NamedTuple):
    """Nodes are in preorder: a left child follows its parent, and a leaf's `right` is 0.

    Identical points share a leaf. Only a leaf of nothing else can hold more than `WIDTH`.
    """

    columns: np.ndarray  # (d, n + WIDTH or more): the points in tree order, then padding
    ids: np.ndarray  # (n,) int32: the caller's name for each point
    nodes: np.ndarray  # (nodes,) NODE
    boxes: np.ndarray  # (nodes, 2, d): lowest and highest coordinates
    depth: int

    def new_stack(self) -> np.ndarray:
        """Room for the nodes that one depth-first search has yet to visit."""
        return np.empty(self.depth + 2 * WIDTH, np.int32)


def empty_columns(count: int, width: int) -> np.ndarray:
    """Room for `count` points of `width` coordinates, padded so that any load stays inside."""
    return np.zeros((width, count + WIDTH))


def build_tree(columns: np.ndarray, ids: np.ndarray) -> KdTree:
    """Build the tree in O(d n log n), reordering `columns` and `ids` in place."""
    # Sized for the worst case: pages that are never written cost nothing.
    most = 2 * len(ids)
    tree = KdTree(columns, ids, np.empty(most, NODE), np.empty((most, 2, len(columns))), 0)
    misplaced = np.empty(len(ids) + WIDTH, np.int32)
    count, depth = _build(tree, np.empty((len(ids), 4), np.int32), misplaced)
    return tree._replace(nodes=tree.nodes[:count], boxes=tree.boxes[:count], depth=depth)


@kernel
def _build(tree: KdTree, pending: np.ndarray, misplaced: np.ndarray) -> tuple[int, int]:
    count = deepest = waiting = depth = start = 0
    stop = len(tree.ids)
    while start < stop:
        node = tree.nodes[count]
        node.start, node.stop, node.right = start, stop, 0
        axis = _fit_box(tree, count)
        low, high = tree.boxes[count, 0, axis], tree.boxes[count, 1, axis]
        count += 1
        if stop - start > WIDTH and low < high:
            split = 0.5 * (low + high)
            if depth >= _HALVING_DEPTH:
                row = tree.columns[axis]
                a, b, c = row[start], row[(start + stop) // 2], row[stop - 1]
                median = max(min(a, b), min(max(a, b), c))
                split = median if median < high else split
            node.axis, node.split = axis, split if split < high else low
            middle = _partition(tree, count - 1, misplaced)
            depth += 1
            deepest = max(deepest, depth)
            pending[waiting, 0], pending[waiting, 1] = middle, stop
            pending[waiting, 2], pending[waiting, 3] = count - 1, depth
            waiting += 1
            stop = middle
        elif waiting:
            waiting -= 1
            start, stop, depth = pending[waiting, 0], pending[waiting, 1], pending[waiting, 3]
            tree.nodes[pending[waiting, 2]].right = count
        else:
            break
    return count, deepest


@kernel_part
def _fit_box(tree: KdTree, index: int) -> int:
    """Set a node's box, and return its longest axis."""
    start, stop = tree.nodes[index].start, tree.nodes[index].stop
    longest, extent = 0, 0.0
    for axis in range(len(tree.columns)):
        row = tree.columns[axis]
        lows = highs = lanes.filled(row[start])
        for at in range(start, stop, WIDTH):
            values = lanes.where(lanes.first_lanes(stop - at), lanes.load(row, at), row[start])
            lows, highs = lanes.minimum(lows, values), lanes.maximum(highs, values)
        low, high = lanes.smallest(lows), lanes.largest(highs)
        tree.boxes[index, 0, axis], tree.boxes[index, 1, axis] = low, high
        if high - low > extent:
            longest, extent = axis, high - low
    return longest


@kernel_part
def _partition(tree: KdTree, index: int, misplaced: np.ndarray) -> int:
    """Move a node's points at or below its split to the front, without a branch on the data."""
    node = tree.nodes[index]
    start, stop, split, row = node.start, node.stop, node.split, tree.columns[node.axis]
    middle = start
    for at in range(start, stop, WIDTH):
        middle += lanes.count_lanes((lanes.load(row, at) <= split) & lanes.first_lanes(stop - at))
    found = 0
    for at in range(start, middle, WIDTH):
        wrong = ~(lanes.load(row, at) <= split) & lanes.first_lanes(middle - at)
        found = lanes.append_positions(misplaced, found, wrong, at)
    swaps = found
    for at in range(middle, stop, WIDTH):
        wrong = (lanes.load(row, at) <= split) & lanes.first_lanes(stop - at)
        found = lanes.append_positions(misplaced, found, wrong, at)
    for axis in range(len(tree.columns)):
        _swap(tree.columns[axis], misplaced, swaps)
    _swap(tree.ids, misplaced, swaps)
    return middle


@kernel_part
def _swap(values: np.ndarray, misplaced: np.ndarray, swaps: int) -> None:
    for swap in range(swaps):
        a, b = np.uint32(misplaced[swap]), np.uint32(misplaced[np.uint32(swaps + swap)])
        values[a], values[b] = values[b], values[a]


@kernel_part
def fit_least(tree: KdTree, index: int, values: np.ndarray, least: np.ndarray) -> None:
    """Set `least[index]` to the least of its points' `values`. Its children's must be set."""
    node = tree.nodes[index]
    if node.right:
        least[index] = min(least[index + 1], least[node.right])
    else:
        lowest = values[node.start]
        for point in range(node.start + 1, node.stop):
            lowest = min(lowest, values[np.uint32(point)])
        least[index] = lowest


@kernel_part
def push_children(tree: KdTree, index: int, toward: float, stack: np.ndarray, top: int) -> int:
    """Stack a node's children so that the one on the side of `toward` comes off first."""
    node = tree.nodes[index]
    near = index + 1 if toward <= node.split else node.right
    stack[top], stack[top + 1] = index + 1 + node.right - near, near
    return top + 2


@kernel_part
def squares_to_point(columns: np.ndarray, start: int, others: np.ndarray, other: int) -> Lanes:
    """Squared distances from the `WIDTH` points at `start` to one point of `others`."""
    squares = lanes.filled(0.0)
    for axis in range(len(columns)):
        step = lanes.load(columns[axis], start) - others[axis, np.uint32(other)]
        squares = squares + step * step
    return squares


@kernel_part
def squares_to_box(columns: np.ndarray, start: int, boxes: np.ndarray, box: int) -> Lanes:
    """The same to a box. Rounding is monotonic, so no point in the box comes out nearer."""
    squares = lanes.filled(0.0)
    for axis in range(len(columns)):
        values = lanes.load(columns[axis], start)
        low, high = boxes[np.uint32(box), 0, axis], boxes[np.uint32(box), 1, axis]
        step = values - lanes.minimum(lanes.maximum(values, low), high)
        squares = squares + step * step
    return squares


@kernel_part
def square_between(columns: np.ndarray, a: int, b: int) -> float:
    square = 0.0
    for axis in range(len(columns)):
        step = columns[axis, np.uint32(a)] - columns[axis, np.uint32(b)]
        square += step * step
    return square
