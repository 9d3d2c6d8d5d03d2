"""From validated points to the linkage matrix, by any team."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from prisim.clustering.engine.edges import linkage_matrix
from prisim.clustering.engine.mutual.rounds import merging_edges, skips_rounds
from prisim.clustering.engine.single.spanning_tree import line_edges, spanning_edges
from prisim.clustering.engine.team import LocalTeam, Team
from prisim.errors import InputError

# Coordinates are scaled to just under 2 to this power: as high as leaves room for sums of
# squares, so that the smallest differences do not vanish when squared.
_TOP_EXPONENT = 480
_MANY_COLUMNS = 32


def solve(
    embedded: np.ndarray, method: str, team: Team, advance: Callable[[int], object] = int
) -> tuple[np.ndarray, list[int]]:
    """The linkage matrix, which no team changes, and each worker's distance evaluations.

    `advance` is told of merges as they are made.
    """
    if method == "single" and embedded.shape[1] == 1:
        edges = line_edges(embedded[:, 0])
        advance(len(edges.ends))
    else:
        _, exponent = math.frexp(max(-embedded.min(), embedded.max()))
        scale = 2.0 ** min(_TOP_EXPONENT - exponent, 1000)  # a power of two changes no digit
        if method == "single":
            edges = spanning_edges(embedded, scale, team, advance)
        else:
            edges = merging_edges(embedded, scale, method, team, advance)
        with np.errstate(over="ignore"):
            np.divide(np.sqrt(edges.lengths, out=edges.lengths), scale, out=edges.lengths)
    work = team.dismiss()
    if np.isinf(edges.lengths[-1]):
        raise InputError("The points are too far apart for float64 to hold the heights. Rescale.")
    return linkage_matrix(edges, team.own_threads), work


@cache
def warm_up(method: str) -> None:
    """Compile the method's kernels, or load them from the cache, by clustering a few points."""
    # Growing gaps stall the rounds, which brings in the kernels that take over from them.
    line = np.arange(2100.0 if method == "average" else 100.0) ** 2
    solve(np.column_stack([line, line]), method, LocalTeam(2))
    if skips_rounds(method, _MANY_COLUMNS):
        solve(np.eye(_MANY_COLUMNS), method, LocalTeam(1))
