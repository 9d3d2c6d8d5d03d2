"""Two ways to merge mutual nearest neighbours: all at once, or one by one along a chain.

Both are exact because the rules are *reducible*: a merge is never nearer to a third cluster than
the nearer of its parts was. So a mutual pair stays mutual whatever else merges first.
"""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine.kernel_options import kernel, kernel_part
from prisim.clustering.engine.mutual.clusters import Clusters, merge
from prisim.clustering.engine.mutual.index import VACANT, Index, find_nearest, is_nearer, replace
from prisim.clustering.engine.mutual.rules import Scratch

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


class Chain(NamedTuple):
    """Slots of clusters, each the nearest neighbour of the one before."""

    slots: np.ndarray  # (m,) int32
    holds: np.ndarray  # (m,) bool, by slot
    length: np.ndarray  # (1,)


def new_chain(slots: int) -> Chain:
    return Chain(np.empty(slots, np.int32), np.zeros(slots, bool), np.zeros(1, np.int64))


@kernel_part
def extend(chain: Chain, nearest: int) -> bool:
    """Add the tip's nearest neighbour. If it is a link already, cut the chain there instead.

    Distances never grow along the chain, so that link has nothing nearer than the tip, and the
    two can merge. Only a tie makes it other than the last link.
    """
    if not chain.holds[nearest]:
        chain.slots[chain.length[0]], chain.holds[nearest] = nearest, True
        chain.length[0] += 1
        return True
    while chain.holds[nearest]:
        chain.length[0] -= 1
        chain.holds[chain.slots[chain.length[0]]] = False
    return False


@kernel
def follow_chains(
    clusters: Clusters,
    index: Index,
    chain: Chain,
    merges: int,
    budget: float,
    workspace: tuple[tuple[np.ndarray, np.ndarray], Scratch, np.ndarray],
) -> None:
    """Make so many merges, at about three searches each, unless evaluations reach `budget`."""
    answer, scratch, stack = workspace
    ids = index.tree.ids
    start = 0
    while merges and scratch.evaluations[0] < budget:
        if chain.length[0] == 0:
            while ids[start] == VACANT:
                start += 1
            extend(chain, start)
        last = chain.slots[chain.length[0] - 1 : chain.length[0]]
        find_nearest(clusters, index, last, answer, scratch, stack)
        tip, nearest = np.int64(last[0]), np.int64(answer[0][0])
        if not extend(chain, nearest):
            new = merge(clusters, np.int64(ids[tip]), np.int64(ids[nearest]), answer[1][0])
            for slot, cluster in (tip, np.int64(VACANT)), (nearest, new):
                replace(clusters, index, slot, cluster, stack)
            merges -= 1
