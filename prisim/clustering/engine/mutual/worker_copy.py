"""A worker's copy of the clustering. All copies make the same merges, and share the searches."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from prisim.clustering.engine.mutual import distance_table, merging
from prisim.clustering.engine.mutual.clusters import singletons
from prisim.clustering.engine.mutual.index import VACANT, build_index, find_nearest
from prisim.clustering.engine.mutual.rules import Scratch, new_scratch
from prisim.clustering.engine.team import in_threads, interruptible, steps

T = TypeVar("T")

_LONGEST_RUN = 512


class Findings(NamedTuple):
    clusters: np.ndarray  # (m,) int32
    nearest: np.ndarray  # (m,) int32
    squares: np.ndarray  # (m,)


class Share(NamedTuple):
    rank: int
    workers: int
    threads: int


class WorkerCopy:
    """A member of a `Team`, one to a worker."""

    def __init__(self, points: np.ndarray, copies: np.ndarray, rule: int, share: Share) -> None:
        self._clusters = singletons(points, copies, rule)
        self._width = points.shape[1]
        self._live = np.arange(len(points), dtype=np.int32)
        total = len(self._clusters.sizes)
        self._known = merging.Neighbours(np.full(total, merging.UNKNOWN, np.int32), np.empty(total))
        self._share, self._parts = share, share.workers * share.threads
        self._scratches = [new_scratch(self._clusters) for _ in range(share.threads)]

    @property
    def evaluations(self) -> int:
        return sum(int(scratch.evaluations[0]) for scratch in self._scratches)

    def _do_parts(self, function: Callable[[int, Scratch], T]) -> list[T]:
        """Run `function(part, scratch)` for this worker's parts of the work, one to a thread."""
        rank, _, threads = self._share
        return in_threads(function, enumerate(self._scratches, rank * threads), threads)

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
            nearest, squares = np.empty(len(slots), np.int32), np.empty(len(slots))
            stack = index.tree.new_stack()
            for start, stop in steps(len(slots), self._width):
                answers = nearest[start:stop], squares[start:stop]
                find_nearest(self._clusters, index, slots[start:stop], answers, scratch, stack)
            return Findings(self._live[slots], self._live[nearest], squares)

        return self._do_parts(search_part)

    def merge_pairs(self, findings: list[Findings]) -> int:
        """Merge by what all the workers found, and return the number of clusters left."""
        for clusters, nearest, squares in findings:
            self._known.nearest[clusters], self._known.squares[clusters] = nearest, squares
        remaining = merging.merge_mutual_pairs(self._clusters, self._known, self._live)
        self._live = self._live[:remaining]
        return remaining

    def halve_by_chains(self, budget: float) -> int:
        """Merge half of the clusters away, within so many evaluations; return the number left."""
        index, chain = build_index(self._clusters, self._live), merging.new_chain(len(self._live))
        answer, scratch = (np.empty(1, np.int32), np.empty(1)), new_scratch(self._clusters)
        workspace = answer, scratch, index.tree.new_stack()
        for start, stop in steps(len(self._live) // 2, self._width):
            merging.follow_chains(self._clusters, index, chain, stop - start, budget, workspace)
        self._scratches[0].evaluations[0] += scratch.evaluations[0]
        self._live = self._live[self._live != VACANT]
        return len(self._live)

    def pool_blocks(self) -> dict[int, np.ndarray]:
        """This worker's share of the table of distances."""
        layout = distance_table.lay_out(self._clusters, self._live)
        blocks = distance_table.blocks_of(layout)

        def pool_part(part: int, scratch: Scratch) -> dict[int, np.ndarray]:
            return {
                start: distance_table.pool_block(layout, start, scratch.evaluations)
                for start in interruptible(blocks[part :: self._parts])
            }

        return {start: block for part in self._do_parts(pool_part) for start, block in part.items()}

    def result(self, blocks: dict[int, np.ndarray]) -> tuple[np.ndarray, np.ndarray] | None:
        """From the first worker alone: each merge's two clusters, and its squared height.

        If there are `blocks`, it first makes the remaining merges by their table.
        """
        if self._share.rank:
            return None
        if blocks:
            layout = distance_table.lay_out(self._clusters, self._live)
            evaluations = distance_table.merge_by_table(self._clusters, layout, blocks)
            self._scratches[0].evaluations[0] += evaluations
        return self._clusters.children, self._clusters.squares[self._clusters.points :]
