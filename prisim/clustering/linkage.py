"""Exact agglomerative clustering in linear memory. `docs/linkage.md` describes the methods."""

import math

import numpy as np
from numpy.typing import ArrayLike

from prisim.clustering.cost import announce_long_wait, require_room
from prisim.clustering.engine.solving import solve
from prisim.clustering.engine.team import LocalTeam, Team, available_cores
from prisim.clustering.metrics import as_table, embed
from prisim.errors import unknown_name
from prisim.progress import progress

METHODS = ("single", "complete", "ward", "average")

_POINTS_PER_THREAD = 4000
_POINTS_WORTH_A_BAR = 100_000


def linkage(points: ArrayLike, method: str = "single", metric: str = "euclidean") -> np.ndarray:
    """Cluster `points`, (n, d) or (n,) for one column, into SciPy's (n - 1, 4) linkage matrix.

    Row i merges clusters `[i, 0]` and `[i, 1]` at height `[i, 2]` into cluster n + i, of `[i, 3]`
    points. `method` is single, complete, ward or average; `metric` is euclidean, seuclidean or
    mahalanobis. Every merge joins a closest pair, and ties always fall the same way.

    Memory is O(n d). Time is about O(n log n) for a few columns, but O(n²) for average linkage
    and for wide data; a long wait is announced on the logger "prisim". More than 10^9 points, or
    more than this machine's memory can cluster, are refused.
    """
    embedded = prepare(points, method, metric)
    threads = min(available_cores(), 1 + len(embedded) // _POINTS_PER_THREAD)
    if method == "single":  # each thread has a cell, and more walls mean more serial work
        threads = min(threads, 1 + math.isqrt(embedded.size) // 100)
    return solve_aloud(embedded, method, LocalTeam(threads))[0]


def prepare(points: ArrayLike, method: str, metric: str, *, on_ray: bool = False) -> np.ndarray:
    """Check the request, and return its embedded points. Size is checked before any is read."""
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    table = as_table(points)
    require_room(len(table), table.shape[1], method, on_ray=on_ray)
    return embed(table, metric)


def solve_aloud(embedded: np.ndarray, method: str, team: Team) -> tuple[np.ndarray, list[int]]:
    """`solve`, telling the user of a long wait and of progress."""
    announce_long_wait(embedded, method, team.workers * team.threads)
    if len(embedded) < _POINTS_WORTH_A_BAR:
        return solve(embedded, method, team)
    with progress(f"{method.capitalize()} linkage", len(embedded) - 1) as advance:
        return solve(embedded, method, team, advance)
