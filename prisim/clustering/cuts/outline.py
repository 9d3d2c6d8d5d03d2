"""As much of a tree as a picture can hold.

The highest merges alone would not do: under single linkage they are all of stray points. So a
large tree keeps its highest merges of two sizeable clusters, and strays only when they are few.
"""

from typing import NamedTuple

import numpy as np

from prisim.clustering.cuts.groups import OUTLIER, Groups
from prisim.clustering.cuts.merges import size_of
from prisim.clustering.cuts.safe_area import find_joins
from prisim.compiling import kernel

MAX_JOINS = 150
MAX_STRAY_MERGES = 30


class Outline(NamedTuple):
    """A small tree in the linkage format's numbering: first the leaves, then one node per link."""

    links: list[tuple[int, int, float]]
    """Left node, right node and height."""
    link_groups: list[int]
    """The group that each link lies within; OUTLIER for one above the cut."""
    leaf_sizes: list[int]


def outline(tree: np.ndarray, groups: Groups) -> Outline:
    n, rows = len(tree) + 1, _rows_to_show(tree, groups)
    position = {n + row: len(rows) + 1 + index for index, row in enumerate(rows.tolist())}
    links = []
    leaf_sizes: list[int] = []
    link_groups: list[int] = []
    for row in rows.tolist():
        ends = []
        for child in tree[row, :2].astype(np.int64).tolist():
            node = _descend(tree, child, rows)
            if node in position:
                ends.append(position[node])
            else:
                ends.append(len(leaf_sizes))
                leaf_sizes.append(size_of(tree, child))
        links.append((ends[0], ends[1], float(tree[row, 2])))
        below = [link_groups[end - len(rows) - 1] for end in ends if end > len(rows)]
        # `node` is a point unless a link lies below, and all the points below share one group.
        group = below[0] if below else int(groups.labels[node])
        link_groups.append(group if row < groups.merges else OUTLIER)
    return Outline(links, link_groups, leaf_sizes)


def _rows_to_show(tree: np.ndarray, groups: Groups) -> np.ndarray:
    joins, _ = find_joins(tree, groups.automatic.least_group, 0)
    if len(tree) <= MAX_JOINS or len(joins) == 0:
        return np.arange(max(0, len(tree) - MAX_JOINS), len(tree))
    joins_above = np.count_nonzero(joins >= groups.merges)
    if joins_above < MAX_JOINS and len(tree) - groups.merges - joins_above <= MAX_STRAY_MERGES:
        return np.union1d(joins[-MAX_JOINS:], np.arange(groups.merges, len(tree)))
    return joins[-MAX_JOINS:].copy()


@kernel
def _descend(tree: np.ndarray, node: int, rows: np.ndarray) -> int:
    """Follow the larger child down to a node that one of the sorted `rows` makes, or a point."""
    n = len(tree) + 1
    at = len(rows) - 1
    while node >= n:
        while at > 0 and rows[at] > node - n:
            at -= 1
        if rows[at] == node - n:
            break
        left, right = int(tree[node - n, 0]), int(tree[node - n, 1])
        node = left if size_of(tree, left) >= size_of(tree, right) else right
    return node
