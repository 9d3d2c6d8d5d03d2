"""Complete, Ward and average linkage by a team of replicas."""

import math
from collections.abc import Callable

import numpy as np

from prisim.clustering.compiling import kernel
from prisim.clustering.duplicates import collapse_duplicates
from prisim.clustering.edges import Edges, join_edges, pack_ends, sort_edges
from prisim.clustering.kdtree import empty_columns
from prisim.clustering.mutual import clusters
from prisim.clustering.mutual.replica import Replica, Share
from prisim.clustering.sorting import sort_pairs
from prisim.clustering.team import Team

WIDE_COLUMNS = 10  # from here on, a k-d tree prunes too little to escape quadratic time

# A round costs a pass over all clusters. If it merges less than this share of them, as when
# gaps grow steadily along a line, following chains is cheaper.
_WORTHWHILE_SHARE = 1 / 40

_RULES = {"complete": clusters.COMPLETE, "ward": clusters.WARD, "average": clusters.AVERAGE}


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
    # Average linkage ends by a table, once that is small or the rounds cannot prune.
    by_table = rule == clusters.AVERAGE
    enough = 4 * math.isqrt(remaining) if by_table else 1
    while remaining > enough and not (by_table and points.shape[1] >= WIDE_COLUMNS):
        findings = [part for parts in team.call(Replica.search, everyone) for part in parts]
        left = team.call(Replica.merge_pairs, [(findings,)] * team.workers)[0]
        if remaining - left < _WORTHWHILE_SHARE * remaining:
            if by_table:
                enough = left
            else:
                left = team.call(Replica.halve_by_chains, everyone)[0]
        advance(remaining - left)
        remaining = left
    parts = team.call(Replica.sum_blocks, everyone) if remaining > 1 else []
    blocks = {start: sums for part in parts for start, sums in part.items()}
    for_first = [(blocks if rank == 0 else {},) for rank in range(team.workers)]
    [(children, squares)] = filter(None, team.call(Replica.result, for_first))
    advance(remaining - 1)
    ends = np.empty(len(squares), np.int64)
    _name_by_rows(children, np.resize(rows, 2 * len(rows) - 1), ends)
    # Equal heights stay in the order of their making, so parts come before their whole.
    squares, order = sort_pairs(squares, np.arange(len(squares)))
    return join_edges([sort_edges(duplicates), Edges(squares, ends[order])])


def _hand_out(points: np.ndarray, scale: float, rule: int, team: Team) -> tuple[np.ndarray, Edges]:
    """Give every worker the distinct points. Returns their rows, and the duplicates' edges."""
    columns = empty_columns(*points.shape)
    np.multiply(points.T, scale, out=columns[:, : len(points)])
    tree, copies, duplicates = collapse_duplicates(columns, np.arange(len(points), dtype=np.int32))
    distinct = columns[:, : len(copies)].T
    shares = [Share(rank, team.workers, team.threads) for rank in range(team.workers)]
    team.create(Replica, [(distinct, copies, rule, share) for share in shares])
    return tree.ids, duplicates


@kernel
def _name_by_rows(children: np.ndarray, rows: np.ndarray, ends: np.ndarray) -> None:
    """Give each merge as an edge between a row of either part. `rows` starts with the points'."""
    for merge in range(len(children)):
        a, b = rows[children[merge, 0]], rows[children[merge, 1]]
        rows[len(children) + 1 + merge], ends[merge] = a, pack_ends(a, b)
