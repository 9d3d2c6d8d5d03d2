"""Exact agglomerative clustering in linear memory. `docs/linkage.md` describes the methods."""

import math

import numpy as np
from numpy.typing import ArrayLike

from prisim.clustering.edges import linkage_matrix
from prisim.clustering.metrics import as_table, embed
from prisim.clustering.mutual.rounds import merging_edges
from prisim.clustering.single.spanning_tree import line_edges, spanning_edges
from prisim.clustering.team import LocalTeam, Team, available_cores
from prisim.errors import InputError, unknown_name
from prisim.progress import progress

METHODS = ("single", "complete", "ward", "average")

# Coordinates are scaled to just under 2 to this power: as high as leaves room for sums of
# squares, so that the smallest differences do not vanish when squared.
_TOP_EXPONENT = 480
_POINTS_PER_THREAD = 2000


def linkage(points: ArrayLike, method: str = "single", metric: str = "euclidean") -> np.ndarray:
    """Cluster `points`, (n, d) or (n,) for one column, into SciPy's (n - 1, 4) linkage matrix.

    Row i merges clusters `[i, 0]` and `[i, 1]` at height `[i, 2]` into cluster n + i, of `[i, 3]`
    points. `method` is single, complete, ward or average; `metric` is euclidean, seuclidean or
    mahalanobis. Every merge joins a closest pair, and ties always fall the same way.

    Memory is O(n d). Time is about O(n log n) for a few columns, but O(n²) for average linkage
    and for wide data; a long wait is announced on the logger "prisim".
    """
    embedded = prepare(points, method, metric)
    threads = min(available_cores(), 1 + len(embedded) // _POINTS_PER_THREAD)
    return linkage_by_team(embedded, method, LocalTeam(threads))[0]


def prepare(points: ArrayLike, method: str, metric: str) -> np.ndarray:
    """Check the request, and return the points for `linkage_by_team`."""
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    as_table(points)
    return embed(points, metric)


def linkage_by_team(embedded: np.ndarray, method: str, team: Team) -> tuple[np.ndarray, list[int]]:
    """The linkage matrix, which no team changes, and each worker's distance evaluations."""
    if method == "single" and embedded.shape[1] == 1:
        edges, work = line_edges(embedded[:, 0]), [0] * team.workers
    else:
        _, exponent = math.frexp(max(-embedded.min(), embedded.max()))
        scale = 2.0 ** min(_TOP_EXPONENT - exponent, 1000)  # a power of two changes no digit
        with progress(f"{method.capitalize()} linkage", len(embedded) - 1) as advance:
            if method == "single":
                edges = spanning_edges(embedded, scale, team, advance)
            else:
                edges = merging_edges(embedded, scale, method, team, advance)
        work = team.dismiss()
        with np.errstate(over="ignore"):
            np.divide(np.sqrt(edges.lengths, out=edges.lengths), scale, out=edges.lengths)
    if np.isinf(edges.lengths[-1]):
        raise InputError(
            "The points are too far apart for float64 to hold the heights. Rescale them."
        )
    return linkage_matrix(edges), work
