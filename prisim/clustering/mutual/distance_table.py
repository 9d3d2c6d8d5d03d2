"""The end of average linkage, from a table of summed distances between clusters.

Every pair of points enters one height, so the last merges hold nearly all of the n²/2 distances.
The table takes each of them once, in blocks that workers share, and a merge then adds two rows.
Its size is linear in n: if the clusters are too many, only the largest keep a row.
"""

from typing import NamedTuple

import numpy as np

from prisim.clustering import lanes
from prisim.clustering.compiling import kernel, kernel_part
from prisim.clustering.lanes import WIDTH
from prisim.clustering.mutual.clusters import Clusters, merge
from prisim.clustering.mutual.rules import Scratch, distance_sums, gather_points, new_scratch

_ENTRIES_PER_POINT = 32
_LEAST_ENTRIES = 1 << 22
_LEAST_BLOCK = 256
_NONE = -1


class Layout(NamedTuple):
    """The points, cluster by cluster. A cluster's *slot* is its column in the table."""

    live: np.ndarray  # (m,) int32: each slot's cluster, largest first
    starts: np.ndarray  # (m + 1,): where each slot's points begin
    owners: np.ndarray  # (n,) int32: each point's slot
    points: Scratch  # holds the n points, with room for one cluster after them


class Table(NamedTuple):
    sums: np.ndarray  # (rows, m)
    rows: np.ndarray  # (m,): each slot's row, or _NONE
    slots: np.ndarray  # (rows,): each row's slot, or _NONE
    shares: np.ndarray  # (m,): 1 / size; NaN for a vacant slot, which so loses every comparison


def lay_out(clusters: Clusters, live: np.ndarray) -> Layout:
    live = live[np.argsort(-clusters.sizes[live], kind="stable")]
    starts, owners = np.zeros(len(live) + 1, np.int64), np.empty(clusters.points, np.int32)
    layout = Layout(live, starts, owners, new_scratch(clusters))
    _lay_out(clusters, layout)
    return layout


@kernel
def _lay_out(clusters: Clusters, layout: Layout) -> None:
    for slot in range(len(layout.live)):
        start = layout.starts[slot]
        layout.starts[slot + 1] = gather_points(clusters, layout.live[slot], layout.points, start)
        for point in range(start, layout.starts[slot + 1]):
            layout.owners[point] = slot


def _row_count(layout: Layout) -> int:
    entries = max(_ENTRIES_PER_POINT * len(layout.owners), _LEAST_ENTRIES)
    return min(len(layout.live), entries // len(layout.live))


def blocks_of(layout: Layout) -> range:
    """The first point of each block. Blocks fix the order of summing, so no team changes them."""
    count = len(layout.owners)
    return range(0, count, max(_LEAST_BLOCK, count // len(layout.live) // WIDTH * WIDTH))


def sum_block(layout: Layout, start: int, evaluations: np.ndarray) -> np.ndarray:
    """(rows, slots in the block): each row's summed distances to the block's later slots."""
    stop = min(start + blocks_of(layout).step, len(layout.owners))
    first, last = layout.owners[start], layout.owners[stop - 1]
    sums = np.zeros((min(_row_count(layout), last), last - first + 1))
    evaluations[0] += _sum_block(layout, start, stop, sums)
    return sums


@kernel
def _sum_block(layout: Layout, start: int, stop: int, sums: np.ndarray) -> int:
    evaluations = 0
    for row in range(len(sums)):
        own = layout.starts[row], layout.starts[row + 1]
        evaluations += _add_sums(
            layout, own, (max(start, own[1]), stop), sums[row], layout.owners[start]
        )
    return evaluations


@kernel_part
def _add_sums(
    layout: Layout, own: tuple[int, int], others: tuple[int, int], sums: np.ndarray, first: int
) -> int:
    """Add the distances between two ranges of points to `sums[other's slot - first]`."""
    columns, weights = layout.points.columns, layout.points.weights
    start, stop = others
    for at in range(start, stop, WIDTH):
        found = distance_sums(columns, weights, at, own[0], own[1])
        for lane in range(min(WIDTH, stop - at)):
            sums[np.uint32(layout.owners[at + lane] - first)] += lanes.lane(found, lane)
    return (own[1] - own[0]) * (stop - start)


def merge_by_table(clusters: Clusters, layout: Layout, blocks: dict[int, np.ndarray]) -> int:
    """Make all remaining merges, given every block's sums. Returns the distances evaluated."""
    count, slots = _row_count(layout), len(layout.live)
    sums = np.zeros((count, slots))
    for start in blocks_of(layout):
        block, first = blocks[start], layout.owners[start]
        sums[: len(block), first : first + block.shape[1]] += block
    sums[:, :count] += sums[:, :count].T
    rows = np.where(np.arange(slots) < count, np.arange(slots), _NONE)
    table = Table(sums, rows, np.arange(count), 1 / clusters.sizes[layout.live])
    chain, on_chain = np.empty(slots, np.int64), np.zeros(slots, bool)
    return _follow_chains(clusters, layout, table, chain, on_chain)


@kernel
def _follow_chains(
    clusters: Clusters, layout: Layout, table: Table, chain: np.ndarray, on_chain: np.ndarray
) -> int:
    live = layout.live
    length = 0
    for _ in range(len(live) - 1):
        if length == 0:
            chain[0], on_chain[0], length = 0, True, 1  # a merge keeps the lower slot
        while True:
            tip = chain[length - 1]
            sums = table.sums[_row_of(clusters, layout, table, tip, chain[max(length - 2, 0)])]
            nearest, least = _NONE, np.inf
            for slot in range(len(live)):
                if sums[slot] * table.shares[slot] < least and slot != tip:
                    nearest, least = slot, sums[slot] * table.shares[slot]
            if on_chain[nearest]:
                break
            chain[length], on_chain[nearest] = nearest, True
            length += 1
        while on_chain[nearest]:
            length -= 1
            on_chain[chain[length]] = False
        _row_of(clusters, layout, table, nearest, tip)
        mean = sums[nearest] / (
            np.float64(clusters.sizes[live[tip]]) * clusters.sizes[live[nearest]]
        )
        kept, vacated = min(tip, nearest), max(tip, nearest)
        live[kept] = merge(clusters, np.int64(live[tip]), np.int64(live[nearest]), mean * mean)
        table.shares[kept], table.shares[vacated] = 1 / clusters.sizes[live[kept]], np.nan
        _add_slot(layout, table, kept, vacated)
    return layout.points.evaluations[0]


@kernel
def _row_of(clusters: Clusters, layout: Layout, table: Table, slot: int, spared: int) -> int:
    """A slot's row. If it has none, it takes the one that is cheapest to compute again."""
    if table.rows[slot] == _NONE:
        row, greatest_share = 0, 0.0
        for candidate, holder in enumerate(table.slots):
            share = np.inf if holder == _NONE else table.shares[holder]
            if share > greatest_share and holder != spared:
                row, greatest_share = candidate, share
        if table.slots[row] != _NONE:
            table.rows[table.slots[row]] = _NONE
        table.rows[slot], table.slots[row] = row, slot
        table.sums[row] = 0.0
        count = len(layout.owners)
        own = count, gather_points(clusters, layout.live[slot], layout.points, count)
        everyone = np.int64(0), count
        layout.points.evaluations[0] += _add_sums(
            layout, own, everyone, table.sums[row], np.int32(0)
        )
    return table.rows[slot]


@kernel_part
def _add_slot(layout: Layout, table: Table, kept: int, vacated: int) -> None:
    kept_sums, vacated_sums = table.sums[table.rows[kept]], table.sums[table.rows[vacated]]
    for slot in range(len(kept_sums)):
        kept_sums[slot] += vacated_sums[slot]
    table.slots[table.rows[vacated]] = _NONE
    for row in range(len(table.sums)):
        table.sums[row, kept] += table.sums[row, vacated]
    if len(table.slots) < len(table.rows):  # otherwise no row is ever computed again
        for point in range(len(layout.owners)):
            layout.owners[point] = kept if layout.owners[point] == vacated else layout.owners[point]
