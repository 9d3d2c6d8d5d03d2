"""A worker's share of a data set, as features and targets, streamed shard by shard."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import accumulate, islice, pairwise
from threading import Lock
from typing import NamedTuple

import numpy as np
import torch

from prisim.classifiers.interface import Classifier
from prisim.errors import InputError
from prisim.evaluation.classes import Classes, class_indices
from prisim.memory import free_memory
from prisim.pulses.sequences import Sequences
from prisim.storage.dataset import Dataset, Shard
from prisim.training.replica import Replica

SHUFFLED_SHARDS = 4  # rows are mixed over this many shards at a time
CACHE_SHARE = 0.2  # of free memory, for one data set; what does not fit is read again each epoch

Batch = tuple[torch.Tensor, torch.Tensor]


class Piece(NamedTuple):
    """Rows of a shard, counted among those of the classifier's classes."""

    shard: Shard
    start: int
    stop: int


def pieces_between(
    shards: Iterable[Shard], counts: list[int], first: int, last: int
) -> list[Piece]:
    """Rows `first` to `last` of shards that have `counts` rows each."""
    return [
        Piece(shard, max(first, start) - start, min(last, stop) - start)
        for shard, (start, stop) in zip(shards, pairwise([0, *accumulate(counts)]), strict=True)
        if max(first, start) < min(last, stop)
    ]


def _rows_of(shard: Shard, classes: Classes) -> int:
    return sum(shard.modulations.get(name, 0) for members in classes.values() for name in members)


class Examples:
    """Workers hold disjoint ranges of rows, sized like their shares of a batch."""

    def __init__(
        self,
        dataset: Dataset,
        classifier: Classifier,
        classes: Classes,
        replica: Replica,
        batch_size: int,
        cache_bytes: float | None = None,
    ) -> None:
        self._dataset, self._classifier, self._classes = dataset, classifier, classes
        self._device = replica.device
        counts = [_rows_of(shard, classes) for shard in dataset.shards]
        self.total_rows = sum(counts)
        if not self.total_rows:
            raise InputError(f"{dataset.folder} has none of the classes of {classifier.key}.")
        self.batch_size = min(batch_size, self.total_rows)
        # The same on every worker, or they would wait for each other for ever.
        self.steps = self.total_rows // self.batch_size
        share = replica.share(self.batch_size)
        self._own_batch = len(share)
        first, last = (self.total_rows * at // self.batch_size for at in (share.start, share.stop))
        self._pieces = pieces_between(dataset.shards, counts, first, last)
        if cache_bytes is None:
            cache_bytes = CACHE_SHARE * (
                torch.cuda.mem_get_info(self._device)[0]
                if self._device.type == "cuda"
                else free_memory() / replica.world_size
            )
        self._cache: dict[tuple[str, int], Batch] = {}
        self._cache_room = cache_bytes
        self._cache_lock = Lock()

    def in_order(self) -> Iterator[Batch]:
        """Every row of this worker once, a shard at a time."""
        return self._read_ahead(self._pieces)

    def shuffled(self, rng: np.random.Generator) -> Iterator[Batch]:
        """This worker's part of each of `steps` batches. Rows short of a whole batch sit out."""
        return islice(self._shuffled(rng), self.steps)

    def _shuffled(self, rng: np.random.Generator) -> Iterator[Batch]:
        loaded = self._read_ahead(self._pieces[i] for i in rng.permutation(len(self._pieces)))
        left_over: list[Batch] = []
        while window := list(islice(loaded, SHUFFLED_SHARDS)):
            features, targets = (torch.cat(part) for part in zip(*left_over, *window, strict=True))
            order = torch.from_numpy(rng.permutation(len(targets))).to(self._device)
            left_over = []
            for rows in order.split(self._own_batch):
                if len(rows) == self._own_batch:
                    yield features[rows], targets[rows]
                else:
                    left_over = [(features[rows], targets[rows])]

    def _read_ahead(self, pieces: Iterable[Piece]) -> Iterator[Batch]:
        pending: deque[Future[Batch]] = deque()
        with ThreadPoolExecutor(min(SHUFFLED_SHARDS, torch.get_num_threads())) as readers:
            for piece in pieces:
                pending.append(readers.submit(self._load, piece))
                if len(pending) > SHUFFLED_SHARDS:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _load(self, piece: Piece) -> Batch:
        key = piece.shard.file, piece.start
        if key in self._cache:
            return self._cache[key]
        table = self._dataset.read(piece.shard, ["modulation", "pri_us"])
        targets = class_indices(table["modulation"], self._classes)
        rows = np.flatnonzero(targets >= 0)[piece.start : piece.stop]
        features = self._classifier.features(Sequences.from_table(table, rows))
        batch = (
            torch.from_numpy(features).to(self._device),
            torch.from_numpy(targets[rows]).to(self._device),
        )
        with self._cache_lock:
            if features.nbytes <= self._cache_room:
                self._cache_room -= features.nbytes
                self._cache[key] = batch
        return batch
