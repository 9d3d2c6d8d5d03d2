"""Merging from a table of pooled distances between clusters: their sums, or their greatest.

In average linkage every pair of points enters one height, so the last merges hold nearly all of
the n²/2 distances. The table takes each of them once, in blocks that workers share, and a merge
then pools two rows. It also serves wide data, where a tree prunes nothing. Its size is linear in
n: if the clusters are too many, only the largest keep a row.
"""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine import lanes
from prisim.clustering.engine.kernel_options import kernel, kernel_part
from prisim.clustering.engine.lanes import WIDTH
from prisim.clustering.engine.mutual import rules
from prisim.clustering.engine.mutual.clusters import COMPLETE, Clusters, merge
from prisim.clustering.engine.mutual.merging import Chain, extend, new_chain
from prisim.clustering.engine.mutual.rules import Scratch, pool
from prisim.clustering.engine.team import steps

_ENTRIES_PER_POINT = 32
_LEAST_ENTRIES = 1 << 22
_LEAST_BLOCK = 256
_NONE = -1


class Layout(NamedTuple):
    """The points, cluster by cluster. A cluster's *slot* is its column in the table."""

    rule: int
    live: np.ndarray  # (m,) int32: each slot's cluster, largest first
    starts: np.ndarray  # (m + 1,): where each slot's points begin
    owners: np.ndarray  # (n,) int32: each point's slot
    points: Scratch  # holds the n points, with room for one cluster after them


class Table(NamedTuple):
    pooled: np.ndarray  # (rows, m)
    rows: np.ndarray  # (m,): each slot's row, or _NONE
    slots: np.ndarray  # (rows,): each row's slot, or _NONE
    # (m,): an entry times its two slots' factors is their distance. A vacant slot's is NaN, which
    # loses every comparison.
    factors: np.ndarray


def lay_out(clusters: Clusters, live: np.ndarray) -> Layout:
    live = live[np.argsort(-clusters.sizes[live], kind="stable")]
    starts, owners = np.zeros(len(live) + 1, np.int64), np.empty(clusters.points, np.int32)
    layout = Layout(
        clusters.rule, live, starts, owners, rules.new_scratch(clusters, gathering=True)
    )
    _lay_out(clusters, layout)
    return layout


@kernel
def _lay_out(clusters: Clusters, layout: Layout) -> None:
    for slot in range(len(layout.live)):
        start = layout.starts[slot]
        layout.starts[slot + 1] = rules.gather_points(
            clusters, layout.live[slot], layout.points, start
        )
        for point in range(start, layout.starts[slot + 1]):
            layout.owners[point] = slot


def rows_that_fit(points: int, slots: int) -> int:
    return min(slots, max(_ENTRIES_PER_POINT * points, _LEAST_ENTRIES) // slots)


def blocks_of(layout: Layout) -> range:
    """The first point of each block. Blocks fix the order of summing, so no team changes them."""
    count = len(layout.owners)
    return range(0, count, max(_LEAST_BLOCK, count // len(layout.live) // WIDTH * WIDTH))


def pool_block(layout: Layout, start: int, evaluations: np.ndarray) -> np.ndarray:
    """(rows, slots in the block): each row's pooled distances to the block's later slots."""
    stop = min(start + blocks_of(layout).step, len(layout.owners))
    first, last = layout.owners[start], layout.owners[stop - 1]
    rows = rows_that_fit(len(layout.owners), len(layout.live))
    block = np.zeros((min(rows, last), last - first + 1))
    evaluations[0] += _pool_block(layout, start, stop, block)
    return block


@kernel
def _pool_block(layout: Layout, start: int, stop: int, block: np.ndarray) -> int:
    evaluations = 0
    for row in range(len(block)):
        own = layout.starts[row], layout.starts[row + 1]
        later = max(start, own[1]), stop
        evaluations += _pool_into(block[row], layout.owners[start], layout, own, later)
    return evaluations


@kernel_part
def _pool_into(
    row: np.ndarray, first: int, layout: Layout, own: tuple[int, int], others: tuple[int, int]
) -> int:
    """Pool the distances between two ranges of points into `row[other's slot - first]`."""
    start, stop = others
    for at in range(start, stop, WIDTH):
        found = rules.pooled_distances(layout.rule, layout.points, at, own[0], own[1])
        for lane in range(WIDTH):  # a fixed count unrolls, which keeps `found` in registers
            if at + lane < stop:
                slot = np.uint32(layout.owners[np.uint32(at + lane)] - first)
                row[slot] = pool(layout.rule, row[slot], lanes.lane(found, lane))
    return (own[1] - own[0]) * (stop - start)


def merge_by_table(clusters: Clusters, layout: Layout, blocks: dict[int, np.ndarray]) -> int:
    """Make all remaining merges, given every block. Returns the distances evaluated."""
    slots = len(layout.live)
    count = rows_that_fit(len(layout.owners), slots)
    pooled = np.zeros((count, slots))
    pool_all = np.maximum if layout.rule == COMPLETE else np.add
    for start in blocks_of(layout):
        block, first = blocks[start], layout.owners[start]
        part = pooled[: len(block), first : first + block.shape[1]]
        pool_all(part, block, out=part)
    pooled[:, :count] += pooled[:, :count].T
    rows = np.where(np.arange(slots) < count, np.arange(slots), _NONE)
    factors = np.ones(slots) if layout.rule == COMPLETE else 1 / clusters.sizes[layout.live]
    table, chain = Table(pooled, rows, np.arange(count), factors), new_chain(slots)
    for start, stop in steps(slots - 1, len(layout.points.columns)):
        _follow_chains(clusters, layout, table, chain, stop - start)
    return int(layout.points.evaluations[0])


@kernel
def _follow_chains(
    clusters: Clusters, layout: Layout, table: Table, chain: Chain, merges: int
) -> None:
    live, factors = layout.live, table.factors
    while merges:
        if chain.length[0] == 0:
            extend(chain, np.int64(0))  # never vacant, since a merge keeps the lower slot
        tip = chain.slots[chain.length[0] - 1]
        before = chain.slots[max(chain.length[0] - 2, 0)]
        row = table.pooled[_row_of(clusters, layout, table, tip, before)]
        nearest, least = _NONE, np.inf
        for slot in range(len(live)):
            if row[slot] * factors[slot] < least and slot != tip:
                nearest, least = slot, row[slot] * factors[slot]
        if extend(chain, nearest):
            continue
        _row_of(clusters, layout, table, np.int32(nearest), tip)
        kept, vacated = min(tip, nearest), max(tip, nearest)
        square = (least * factors[tip]) ** 2
        live[kept] = merge(clusters, np.int64(live[tip]), np.int64(live[nearest]), square)
        factors[kept] = 1.0 if layout.rule == COMPLETE else 1 / clusters.sizes[live[kept]]
        factors[vacated] = np.nan
        _pool_slots(layout, table, kept, vacated)
        merges -= 1


@kernel
def _row_of(clusters: Clusters, layout: Layout, table: Table, slot: int, spared: int) -> int:
    """A slot's row. If it has none, it takes the one that is cheapest to compute again."""
    if table.rows[slot] == _NONE:
        row, least = 0, np.inf
        for candidate, holder in enumerate(table.slots):
            size = 0 if holder == _NONE else clusters.sizes[layout.live[holder]]
            if size < least and holder != spared:
                row, least = candidate, size
        if table.slots[row] != _NONE:
            table.rows[table.slots[row]] = _NONE
        table.rows[slot], table.slots[row] = row, slot
        table.pooled[row] = 0.0
        count = len(layout.owners)
        own = count, rules.gather_points(clusters, layout.live[slot], layout.points, count)
        evaluations = _pool_into(table.pooled[row], np.int32(0), layout, own, (np.int64(0), count))
        layout.points.evaluations[0] += evaluations
    return table.rows[slot]


@kernel_part
def _pool_slots(layout: Layout, table: Table, kept: int, vacated: int) -> None:
    pooled, owners = table.pooled, layout.owners
    kept_row, vacated_row = pooled[table.rows[kept]], pooled[table.rows[vacated]]
    for slot in range(len(kept_row)):
        kept_row[slot] = pool(layout.rule, kept_row[slot], vacated_row[slot])
    table.slots[table.rows[vacated]] = _NONE
    for row in range(len(pooled)):
        pooled[row, kept] = pool(layout.rule, pooled[row, kept], pooled[row, vacated])
    if len(table.slots) < len(table.rows):  # otherwise no row is ever computed again
        for point in range(len(owners)):
            owners[point] = kept if owners[point] == vacated else owners[point]
