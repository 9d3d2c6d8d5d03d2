"""A worker's copy of the clustering. All copies make the same merges, and share the searches."""

from typing import Any, NamedTuple

import numpy as np

from prisim.clustering.mutual import merging
from prisim.clustering.mutual.clusters import singletons
from prisim.clustering.mutual.index import VACANT, build_index, find_nearest
from prisim.clustering.mutual.rules import Scratch, new_scratch
from prisim.clustering.team import in_threads

# A round costs a pass over all clusters. If it merges less than this share of them, as when
# gaps grow steadily along a line, following chains is cheaper.
_WORTHWHILE_SHARE = 1 / 40
_LONGEST_RUN = 512


class Findings(NamedTuple):
    clusters: np.ndarray  # (m,) int32
    nearest: np.ndarray  # (m,) int32
    squares: np.ndarray  # (m,)


class Replica:
    """A member of a `Team`: worker `rank` of `workers`."""

    def __init__(
        self,
        points: np.ndarray,
        copies: np.ndarray,
        rule: int,
        rank: int,
        workers: int,
        threads: int,
    ) -> None:
        self._clusters = singletons(points, copies, rule)
        self._live = np.arange(len(points), dtype=np.int32)
        total = len(self._clusters.sizes)
        self._known = merging.Neighbours(np.full(total, merging.UNKNOWN, np.int32), np.empty(total))
        self._rank, self._parts = rank, workers * threads
        self._scratches = [new_scratch(self._clusters) for _ in range(threads)]

    @property
    def evaluations(self) -> int:
        return sum(int(scratch.evaluations[0]) for scratch in self._scratches)

    def _share_out(self, function: Any) -> list[Any]:
        """Run `function(part, scratch)` for this worker's parts of the work, one to a thread."""
        threads = len(self._scratches)
        return in_threads(function, enumerate(self._scratches, self._rank * threads), threads)

    def search(self) -> list[Findings]:
        """Find the nearest neighbours of this worker's share of the clusters that lack one."""
        index = build_index(self._clusters, self._live)
        stale = np.empty(len(self._live), np.int32)
        stale = stale[: merging.list_stale(self._clusters, self._known, self._live, stale)]
        # Runs of neighbours reuse the cache; dealing many of them out evens the load.
        run = int(np.clip(len(stale) // (32 * self._parts), 1, _LONGEST_RUN))

        def search_part(part: int, scratch: Scratch) -> Findings:
            starts = np.arange(part * run, len(stale), self._parts * run)
            chosen = (starts[:, None] + np.arange(run)).ravel()
            slots = stale[chosen[chosen < len(stale)]]
            answers = np.empty(len(slots), np.int32), np.empty(len(slots))
            find_nearest(self._clusters, index, slots, answers, scratch, index.tree.new_stack())
            return Findings(self._live[slots], self._live[answers[0]], answers[1])

        return self._share_out(search_part)

    def merge(self, findings: list[Findings]) -> int:
        """Merge by what all the workers found, and return the number of clusters left."""
        for clusters, nearest, squares in findings:
            self._known.nearest[clusters], self._known.squares[clusters] = nearest, squares
        before = len(self._live)
        remaining = merging.merge_mutual_pairs(self._clusters, self._known, self._live)
        self._live = self._live[:remaining]
        if before - remaining < _WORTHWHILE_SHARE * before:
            self._follow_chains(remaining // 2)
        return len(self._live)

    def _follow_chains(self, merges: int) -> None:
        index = build_index(self._clusters, self._live)
        slots = len(self._live)
        answer = np.empty(1, np.int32), np.empty(1)
        workspace = answer, self._scratches[0], index.tree.new_stack()
        chain, on_chain = np.empty(slots, np.int32), np.zeros(slots, bool)
        merging.follow_chains(self._clusters, index, merges, chain, on_chain, workspace)
        self._live = self._live[self._live != VACANT]

    def merges(self) -> tuple[np.ndarray, np.ndarray] | None:
        """From the first worker alone: each merge's two clusters, and its squared height."""
        if self._rank:
            return None
        return self._clusters.children, self._clusters.squares[self._clusters.points :]
