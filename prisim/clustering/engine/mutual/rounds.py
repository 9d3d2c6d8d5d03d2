"""Complete, Ward and average linkage by a team of workers, each with a copy of the clusters."""

import math
from collections.abc import Callable

import numpy as np

from prisim.clustering.engine.duplicates import collapse_duplicates
from prisim.clustering.engine.edges import Edges, join_edges, pack_ends, sort_edges
from prisim.clustering.engine.kdtree import empty_columns
from prisim.clustering.engine.kernel_options import kernel
from prisim.clustering.engine.mutual import clusters
from prisim.clustering.engine.mutual.distance_table import rows_that_fit
from prisim.clustering.engine.mutual.worker_copy import Share, WorkerCopy
from prisim.clustering.engine.pair_sort import sort_pairs
from prisim.clustering.engine.team import Team

_TABLE_COLUMNS = 14  # from here on, the rounds prune too little to pay

# A round costs a pass over all clusters. If it merges less than this share of them, as when
# gaps grow steadily along a line, following chains is cheaper.
_WORTHWHILE_SHARE = 1 / 40

_RULES = {"complete": clusters.COMPLETE, "ward": clusters.WARD, "average": clusters.AVERAGE}


def skips_rounds(method: str, width: int) -> bool:
    """Whether one thread makes all the merges, from a table of distances."""
    return method in ("complete", "average") and width >= _TABLE_COLUMNS


def merging_edges(
    points: np.ndarray, scale: float, method: str, team: Team, advance: Callable[[int], object]
) -> Edges:
    """The merges of `points * scale` in order, as edges with squared lengths."""
    rule = _RULES[method]
    if rule == clusters.AVERAGE and points.shape[1] == 1:
        rule = clusters.AVERAGE_ON_LINE
    rows, duplicates = _hand_out(points, scale, rule, team)
    advance(len(duplicates.ends))
    everyone = [()] * team.workers
    remaining = len(rows)
    if not skips_rounds(method, points.shape[1]):
        remaining = _run_rounds(remaining, rule, team, advance)
    parts = team.call(WorkerCopy.pool_blocks, everyone) if remaining > 1 else []
    blocks = {start: block for part in parts for start, block in part.items()}
    for_first = [(blocks if rank == 0 else {},) for rank in range(team.workers)]
    [(children, squares)] = filter(None, team.call(WorkerCopy.result, for_first))
    advance(remaining - 1)
    ends = np.empty(len(squares), np.int64)
    _name_by_rows(children, np.resize(rows, 2 * len(rows) - 1), ends)
    # Equal heights stay in the order of their making, so parts come before their whole.
    squares, order = sort_pairs(squares, np.arange(len(squares)))
    return join_edges([sort_edges(duplicates), Edges(squares, ends[order])])


def _run_rounds(points: int, rule: int, team: Team, advance: Callable[[int], object]) -> int:
    """Merge to the end, or until average linkage's table should take over: the clusters left."""
    by_table = rule == clusters.AVERAGE
    everyone = [()] * team.workers
    remaining = points
    while remaining > (4 * math.isqrt(points) if by_table else 1):
        findings = [part for parts in team.call(WorkerCopy.search, everyone) for part in parts]
        left = team.call(WorkerCopy.merge_pairs, [(findings,)] * team.workers)[0]
        advance(remaining - left)
        stalled, remaining = remaining - left < _WORTHWHILE_SHARE * remaining, left
        if not stalled:
            continue
        if by_table and rows_that_fit(points, remaining) == remaining:
            break
        # Without the table's memory, a cluster that grows point by point could take cubic time.
        budget = points**2 / 2 if by_table else math.inf
        left = team.call(WorkerCopy.halve_by_chains, [(budget,)] * team.workers)[0]
        advance(remaining - left)
        if remaining - left < remaining // 2:
            return left
        remaining = left
    return remaining


def _hand_out(points: np.ndarray, scale: float, rule: int, team: Team) -> tuple[np.ndarray, Edges]:
    """Give every worker the distinct points. Returns their rows, and the duplicates' edges."""
    columns = empty_columns(*points.shape)
    np.multiply(points.T, scale, out=columns[:, : len(points)])
    tree, copies, duplicates = collapse_duplicates(columns, np.arange(len(points), dtype=np.int32))
    distinct = columns[:, : len(copies)].T
    shares = [Share(rank, team.workers, team.threads) for rank in range(team.workers)]
    team.create(WorkerCopy, [(distinct, copies, rule, share) for share in shares])
    return tree.ids, duplicates


@kernel
def _name_by_rows(children: np.ndarray, rows: np.ndarray, ends: np.ndarray) -> None:
    """Give each merge as an edge between a row of either part. `rows` starts with the points'."""
    for merge in range(len(children)):
        a, b = rows[children[merge, 0]], rows[children[merge, 1]]
        rows[len(children) + 1 + merge], ends[merge] = a, pack_ends(a, b)
