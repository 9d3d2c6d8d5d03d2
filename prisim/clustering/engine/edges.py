"""Merges as edges between input rows: their total order, and the SciPy matrix that they make."""

from collections import deque
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from prisim.clustering.engine.kernel_options import kernel, kernel_part
from prisim.clustering.engine.lanes import prefetch
from prisim.clustering.engine.pair_sort import sort_pairs
from prisim.clustering.engine.team import in_threads

_ROW_MASK = (1 << 32) - 1
_LOOK_AHEAD = 12
_PIECE = 1 << 18


class Edges(NamedTuple):
    lengths: np.ndarray  # (m,) float64; squared until the last step
    ends: np.ndarray  # (m,) int64: two rows in one number, which also breaks ties

    def between(self, start: int, stop: int) -> "Edges":
        return Edges(self.lengths[start:stop], self.ends[start:stop])


@kernel_part
def pack_ends(a: int, b: int) -> np.int64:
    return (np.int64(min(a, b)) << 32) | np.int64(max(a, b))


@kernel_part
def precedes(length: float, ends: int, other_length: float, other_ends: int) -> bool:
    """The total order of edges: by length, then by lower row, then by higher row."""
    return (length < other_length) | ((length == other_length) & (ends < other_ends))


def empty_edges(count: int) -> Edges:
    return Edges(np.empty(count), np.empty(count, np.int64))


def edges_between(lengths: np.ndarray, a: np.ndarray, b: np.ndarray) -> Edges:
    edges = Edges(lengths, np.empty(len(lengths), np.int64))
    _pack_all(a, b, edges.ends)
    return edges


@kernel
def _pack_all(a: np.ndarray, b: np.ndarray, ends: np.ndarray) -> None:
    for edge in range(len(ends)):
        ends[edge] = pack_ends(a[edge], b[edge])


def join_edges(parts: Sequence[Edges]) -> Edges:
    if len(parts) == 1:
        return parts[0]
    return Edges(*(np.concatenate(field) for field in zip(*parts, strict=True)))


def sort_edges(edges: Edges) -> Edges:
    return Edges(*sort_pairs(*edges))


def merge_sorted(runs: Sequence[Edges], threads: int) -> Edges:
    """One sorted list from several, in O(m log runs), a cache-sized range of lengths at a time."""
    longest = max(runs, key=lambda run: len(run.ends))
    total = sum(len(run.ends) for run in runs)
    if len(longest.ends) == total:
        return longest
    step = max(1, _PIECE * len(longest.ends) // total)
    pivots = np.append(longest.lengths[step::step], np.inf)
    cuts = np.array([[0, *run.lengths.searchsorted(pivots)] for run in runs]).T
    merged = empty_edges(total)

    def merge_piece(starts: np.ndarray, stops: np.ndarray) -> None:
        waiting = deque(map(Edges.between, runs, starts, stops))
        while len(waiting) > 2:
            a, b = waiting.popleft(), waiting.popleft()
            waiting.append(empty_edges(len(a.ends) + len(b.ends)))
            _merge(a, b, waiting[-1])
        _merge(*waiting, merged.between(starts.sum(), stops.sum()))

    in_threads(merge_piece, pairwise(cuts), threads)
    return merged


@kernel
def _merge(a: Edges, b: Edges, merged: Edges) -> None:
    # Lengths are not negative, so their bits order as they do. On bits, the choice between the
    # two lists becomes a mask; as a branch it would be mispredicted half of the time.
    a_bits, b_bits = a.lengths.view(np.int64), b.lengths.view(np.int64)
    merged_bits = merged.lengths.view(np.int64)
    i = j = 0
    while i < len(a_bits) and j < len(b_bits):
        at_a, at_b, at = np.uint64(i), np.uint64(j), np.uint64(i + j)
        longer, later = a_bits[at_a] - b_bits[at_b], a.ends[at_a] - b.ends[at_b]
        from_a = (longer + (later >> 63)) >> 63
        merged_bits[at] = b_bits[at_b] + (longer & from_a)
        merged.ends[at] = b.ends[at_b] + (later & from_a)
        i, j = i - from_a, j + 1 + from_a
    rest, start = (a, i) if i < len(a.ends) else (b, j)
    for step in range(len(rest.ends) - start):
        merged.lengths[i + j + step] = rest.lengths[start + step]
        merged.ends[i + j + step] = rest.ends[start + step]


def linkage_matrix(edges: Edges, threads: int) -> np.ndarray:
    """SciPy's (n - 1, 4) matrix from the n - 1 edges of a spanning tree, in merging order."""
    count = len(edges.ends) + 1
    matrix = np.empty((count - 1, 4))
    # Heights go in first and in threads, because much of the cost is in touching fresh memory.
    pieces = [slice(start, start + _PIECE) for start in range(0, count, _PIECE)]
    in_threads(np.copyto, [(matrix[each, 2], edges.lengths[each]) for each in pieces], threads)
    _unite(edges, np.empty((count, 2), np.int32), matrix)
    return matrix


@kernel
def _unite(edges: Edges, sets: np.ndarray, matrix: np.ndarray) -> None:
    """Union-find. `sets[row]` is (parent, unused), or at a root (-size, SciPy's cluster id)."""
    count = len(sets)
    for row in range(count):
        sets[row, 0], sets[row, 1] = -1, row
    for edge in range(count - 1):
        # Rows come in random order, so the time goes to cache misses unless they are foreseen.
        if edge + 3 * _LOOK_AHEAD < count - 1:
            for steps in range(3):
                ends = edges.ends[edge + (3 - steps) * _LOOK_AHEAD]
                prefetch(sets, 2 * _ancestor(sets, ends >> 32, steps))
                prefetch(sets, 2 * _ancestor(sets, ends & _ROW_MASK, steps))
        a, b = _root(sets, edges.ends[edge] >> 32), _root(sets, edges.ends[edge] & _ROW_MASK)
        size = -sets[a, 0] - sets[b, 0]
        matrix[edge, 0] = min(sets[a, 1], sets[b, 1])
        matrix[edge, 1] = max(sets[a, 1], sets[b, 1])
        matrix[edge, 3] = size
        larger = a if sets[a, 0] <= sets[b, 0] else b
        sets[a + b - larger, 0] = larger
        sets[larger, 0], sets[larger, 1] = -size, count + edge


@kernel_part
def _ancestor(sets: np.ndarray, row: np.int64, steps: int) -> np.int64:
    """The row that many steps nearer its root, or the root. Free of branches."""
    for _ in range(steps):
        parent = np.int64(sets[np.uint32(row), 0])
        row = parent + ((parent >> 63) & (row - parent))
    return row


@kernel_part
def _root(sets: np.ndarray, row: int) -> int:
    root = _ancestor(sets, row, np.int64(2))
    while sets[root, 0] >= 0:
        parent = sets[root, 0]
        sets[row, 0] = parent
        row, root = root, parent
    return root
