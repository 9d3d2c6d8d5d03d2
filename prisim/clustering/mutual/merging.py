"""Two ways to merge mutual nearest neighbours: all at once, or one by one along a chain.

Both are exact because the rules are *reducible*: a merge is never nearer to a third cluster than
the nearer of its parts was. So a mutual pair stays mutual whatever else merges first.
"""

from typing import NamedTuple

import numpy as np

from prisim.clustering.compiling import kernel
from prisim.clustering.mutual.clusters import Clusters, merge
from prisim.clustering.mutual.index import VACANT, Index, find_nearest, is_nearer, replace
from prisim.clustering.mutual.rules import Scratch

UNKNOWN = -1


class Neighbours(NamedTuple):
    """By cluster. An entry holds until that neighbour merges."""

    nearest: np.ndarray  # (2n - 1,) int32, or UNKNOWN
    squares: np.ndarray  # (2n - 1,)


@kernel
def list_stale(clusters: Clusters, known: Neighbours, live: np.ndarray, slots: np.ndarray) -> int:
    """List the slots of the clusters that have to search, and return how many."""
    count = 0
    for slot in range(len(live)):
        nearest = known.nearest[live[slot]]
        slots[count] = slot
        count += nearest == UNKNOWN or clusters.merged[nearest]
    return count


@kernel
def merge_mutual_pairs(clusters: Clusters, known: Neighbours, live: np.ndarray) -> int:
    """Merge every mutual pair, close up `live`, and return how many clusters remain in it."""
    # A new cluster can win a tie, or win by rounding, against a neighbour found earlier. Telling
    # that neighbour's owner rules out cycles, so at least the closest pair is mutual.
    for cluster in live:
        other, square = np.int64(known.nearest[cluster]), known.squares[cluster]
        held = np.int64(known.nearest[other])
        if is_nearer(other, np.int64(cluster), square, held, known.squares[other]):
            known.nearest[other], known.squares[other] = cluster, square
    remaining = 0
    for slot in range(len(live)):
        cluster = np.int64(live[slot])
        if clusters.merged[cluster]:
            continue
        other = np.int64(known.nearest[cluster])
        if known.nearest[other] == cluster:
            cluster = merge(clusters, cluster, other, known.squares[cluster])
        live[remaining] = cluster
        remaining += 1
    return remaining


@kernel
def follow_chains(
    clusters: Clusters,
    index: Index,
    merges: int,
    chain: np.ndarray,
    on_chain: np.ndarray,
    workspace: tuple[tuple[np.ndarray, np.ndarray], Scratch, np.ndarray],
) -> None:
    """Make so many merges by the nearest-neighbour chain: about three searches for each."""
    answer, scratch, stack = workspace
    ids = index.tree.ids
    length = start = 0
    while merges:
        if length == 0:
            while ids[start] == VACANT:
                start += 1
            chain[0], on_chain[start], length = start, True, 1
        find_nearest(clusters, index, chain[length - 1 : length], answer, scratch, stack)
        tip, nearest = np.int64(chain[length - 1]), np.int64(answer[0][0])
        if not on_chain[nearest]:
            chain[length], on_chain[nearest] = nearest, True
            length += 1
            continue
        # Distances never grow along the chain, so whichever link the tip points back to has
        # nothing nearer than the tip. Only a tie makes that other than the last.
        while on_chain[nearest]:
            length -= 1
            on_chain[chain[length]] = False
        new = merge(clusters, np.int64(ids[tip]), np.int64(ids[nearest]), answer[1][0])
        for slot, cluster in (tip, np.int64(VACANT)), (nearest, new):
            replace(clusters, index, slot, cluster, stack)
        merges -= 1
