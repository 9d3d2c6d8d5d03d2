"""The Euclidean minimum spanning tree, found by a team of cells.

Edges are totally ordered, so there is one such tree, however space is divided. Each cell first
joins what it safely can alone. The components left, mostly along the walls, are then joined in
Borůvka rounds, in which a point is shown to other cells only if it might have an exit there.
"""

from collections.abc import Callable

import numpy as np

from prisim.clustering.engine.edges import (
    Edges,
    edges_between,
    empty_edges,
    join_edges,
    merge_sorted,
    sort_edges,
)
from prisim.clustering.engine.pair_sort import sort_pairs
from prisim.clustering.engine.single import boruvka
from prisim.clustering.engine.single.cell import Cell, Probes
from prisim.clustering.engine.single.partition import plan_partition, split_rows
from prisim.clustering.engine.team import Team, in_threads

# Points and edges travel in pieces of about this many values, to suit a small object store.
_PIECE = 1 << 22
_LEAST_PART = 1 << 16  # points worth a thread

# (stride, reach): a few scouts go first and look twice as far as they need to. What they find
# tightens the bounds, and what they rule out clears most of the points between them.
_WAVES = ((64, 4.0), (1, 1.0))


def line_edges(values: np.ndarray) -> Edges:
    """The tree of one column, as sorted edges with plain lengths: neighbours in sorted order."""
    values, rows = sort_pairs(values.copy(), np.arange(len(values)))
    with np.errstate(over="ignore"):
        return sort_edges(edges_between(np.abs(np.diff(values)), rows[:-1], rows[1:]))


def spanning_edges(
    points: np.ndarray, scale: float, team: Team, advance: Callable[[int], object]
) -> Edges:
    """The tree of `points * scale`, as sorted edges with squared lengths. About O(n log n)."""
    regions = _hand_out(points, scale, team)
    counts, inner_counts = zip(*team.call(Cell.join_inside, [()] * len(regions)), strict=True)
    advance(sum(inner_counts))
    components = sum(counts)
    renamings = np.split(np.arange(components, dtype=np.int32), np.cumsum(counts)[:-1])
    shared = [empty_edges(0)]
    while components > 1:
        exits = boruvka.no_exits(components)
        for offers in team.call(Cell.shortest_exits, [(each, components) for each in renamings]):
            boruvka.keep_shortest(exits, offers)
        if len(regions) > 1:
            _look_across_walls(team, regions, exits)
        renamed, edges = boruvka.contract(exits, np.ones(components, bool))
        renamings = [renamed] * len(regions)
        components -= len(edges.ends)
        shared.append(edges)
        advance(len(edges.ends))
    runs = _collect(team, inner_counts)
    return merge_sorted([sort_edges(join_edges(shared)), *runs], team.own_threads)


def _hand_out(points: np.ndarray, scale: float, team: Team) -> np.ndarray:
    """Create one cell for each thread, and send it its points. Returns the cells' regions."""
    plan = plan_partition(points, scale, team.workers * team.threads)
    team.create(Cell, [(region,) for region in plan.regions])
    step = max(1, _PIECE // points.shape[1])
    part = max(_LEAST_PART, step // team.own_threads + 1)
    for start in range(0, len(points), step):
        stop = min(start + step, len(points))
        parts = [
            (points[at : min(at + part, stop)], at, scale, plan) for at in range(start, stop, part)
        ]
        by_part = in_threads(split_rows, parts, team.own_threads)
        team.call(Cell.receive, list(zip(*by_part, strict=True)))
    return plan.regions


def _look_across_walls(team: Team, regions: np.ndarray, exits: np.ndarray) -> None:
    """Shorten `exits`, each the best within a cell, to the best of all."""
    answers: list[np.ndarray] | list[None] = [None] * len(regions)
    for stride, reach in _WAVES:
        bounds = exits["square"].copy()
        sent = team.call(Cell.send_probes, [(bounds, stride, each) for each in answers])
        counts = [len(each.rows) for each in sent]
        if not any(counts):
            return
        probes = Probes(*(np.concatenate(field, axis=-1) for field in zip(*sent, strict=True)))
        homes = np.repeat(np.arange(len(regions)), counts)
        clearances = _ask_cells(team, regions, probes, homes, reach * bounds[probes.labels], exits)
        answers = np.split(clearances, np.cumsum(counts)[:-1])


def _ask_cells(
    team: Team,
    regions: np.ndarray,
    probes: Probes,
    homes: np.ndarray,
    limits: np.ndarray,
    exits: np.ndarray,
) -> np.ndarray:
    """Show each probe to the other cells within its limit. Updates `exits`; returns clearances."""
    clearances = np.full(len(homes), np.inf)
    visitors = []
    for cell, region in enumerate(regions):
        gaps = np.zeros(len(homes))
        for values, low, high in zip(probes.columns, *region, strict=True):
            if low > -np.inf or high < np.inf:
                gaps += np.square(values - values.clip(low, high))
        near = (gaps <= limits) & (homes != cell)
        np.minimum(clearances, gaps, out=clearances, where=~near & (homes != cell))
        visitors.append(np.flatnonzero(near))
    questions = [
        (Probes(*(field[..., each] for field in probes)), limits[each]) for each in visitors
    ]
    for each, (found, offers) in zip(
        visitors, team.call(Cell.answer_probes, questions), strict=True
    ):
        clearances[each] = np.minimum(clearances[each], found)
        boruvka.keep_shortest(exits, offers)
    return clearances


def _collect(team: Team, counts: tuple[int, ...]) -> list[Edges]:
    runs = [empty_edges(count) for count in counts]
    step = max(1, _PIECE // (2 * len(counts)))
    for start in range(0, max(counts), step):
        pieces = team.call(Cell.inner_edges, [(start, start + step)] * len(counts))
        for run, piece in zip(runs, pieces, strict=True):
            run.lengths[start : start + step], run.ends[start : start + step] = piece
    return runs
