"""Collapsing identical points, which receivers produce in bulk because they quantise."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine import lanes
from prisim.clustering.engine.edges import Edges, pack_ends
from prisim.clustering.engine.kdtree import KdTree, build_tree
from prisim.clustering.engine.kernel_options import kernel
from prisim.clustering.engine.lanes import WIDTH


class Distinct(NamedTuple):
    tree: KdTree  # of the distinct points, each named by the lowest row that holds it
    copies: np.ndarray  # (distinct,) int32: how many rows hold each
    edges: Edges  # of length 0, from that lowest row to each of the others


def collapse_duplicates(columns: np.ndarray, rows: np.ndarray) -> Distinct:
    """Takes over `columns` and `rows`, as `build_tree` does. O(d n log n)."""
    tree = build_tree(columns, rows)
    copies, ends = np.empty(len(rows), np.int32), np.empty(len(rows), np.int64)
    kept = _collapse(tree, copies, ends, np.empty(len(rows), np.int32))
    edges = Edges(np.zeros(len(rows) - kept), ends[: len(rows) - kept])
    return Distinct(tree._replace(ids=rows[:kept]), copies[:kept], edges)


@kernel
def _collapse(tree: KdTree, copies: np.ndarray, ends: np.ndarray, originals: np.ndarray) -> int:
    """Close up each leaf, and the gaps between leaves. Only leaves keep a valid range."""
    columns, rows = tree.columns, tree.ids
    kept = dropped = 0
    for index in range(len(tree.nodes)):
        leaf = tree.nodes[index]
        if leaf.right:
            continue
        first, first_dropped = kept, dropped
        for at in range(leaf.start, leaf.stop):
            same = lanes.first_lanes(min(kept - first, WIDTH))
            for axis in range(len(columns)):
                same &= lanes.load(columns[axis], first) == columns[axis, at]
            if same:
                original = first + lanes.lowest_lane(same)
                originals[dropped], ends[dropped] = original, max(rows[original], rows[at])
                rows[original] = min(rows[original], rows[at])
                copies[original] += 1
                dropped += 1
                continue
            if dropped:
                for axis in range(len(columns)):
                    columns[axis, kept] = columns[axis, at]
                rows[kept] = rows[at]
            copies[kept] = 1
            kept += 1
        for edge in range(first_dropped, dropped):
            ends[edge] = pack_ends(rows[originals[edge]], ends[edge])
        leaf.start, leaf.stop = first, kept
    return kept
