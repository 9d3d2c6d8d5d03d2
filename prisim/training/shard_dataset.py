"""A stored data set for users' own torch loops."""

import os
from collections.abc import Iterator

import numpy as np
import torch
import torch.distributed as dist
from torch.utils.data import IterableDataset, get_worker_info

from prisim.errors import InputError
from prisim.evaluation.classes import class_indices
from prisim.pulses.sequences import Sequences
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location
from prisim.training.examples import SHUFFLED_SHARDS, Piece, pieces_between


class ShardDataset(IterableDataset[tuple[torch.Tensor, int]]):
    """Yields `(pri_us, label)`, where `label` is a position in `classes`.

    It streams a few shards at a time. DataLoader workers and DDP ranks each get their own rows;
    ranks get equally many, so fewer than one row per rank may be left out.
    """

    def __init__(self, dataset: str | os.PathLike[str], *, shuffle: bool = False, seed: int = 0):
        self._dataset = Dataset.open(Location.of(dataset))
        self.classes = self._dataset.modulations
        if not self.classes:
            raise InputError(f"{dataset} holds pulse descriptor words, not labelled sequences.")
        self._shuffle, self._seed = shuffle, seed
        # Shared, so that `set_epoch` reaches a DataLoader's persistent workers.
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()
        grouped = dist.is_available() and dist.is_initialized()
        self._rank, self._ranks = (dist.get_rank(), dist.get_world_size()) if grouped else (0, 1)

    def __len__(self) -> int:
        return self._dataset.rows // self._ranks

    def set_epoch(self, epoch: int) -> None:
        """Call it before each pass, for a new order."""
        self._epoch.fill_(epoch)

    def __iter__(self) -> Iterator[tuple[torch.Tensor, int]]:
        loader = get_worker_info()
        worker, workers = (loader.id, loader.num_workers) if loader else (0, 1)
        first, last = (
            self._rank * len(self) + len(self) * n // workers for n in (worker, worker + 1)
        )
        shards = self._dataset.shards
        pieces = pieces_between(shards, [shard.rows for shard in shards], first, last)
        rng = np.random.default_rng([self._seed, int(self._epoch), self._rank, worker])
        order = rng.permutation if self._shuffle else np.arange
        pieces = [pieces[index] for index in order(len(pieces))]
        for start in range(0, len(pieces), SHUFFLED_SHARDS):
            rows = [
                row
                for piece in pieces[start : start + SHUFFLED_SHARDS]
                for row in self._rows(piece)
            ]
            for index in order(len(rows)):
                yield torch.tensor(rows[index][0]), rows[index][1]

    def _rows(self, piece: Piece) -> Iterator[tuple[np.ndarray, int]]:
        table = self._dataset.read(piece.shard, ["modulation", "pri_us"])
        labels = class_indices(table["modulation"], {name: (name,) for name in self.classes})
        pri_us, offsets = Sequences.from_table(table)
        for row in range(piece.start, piece.stop):
            yield pri_us[offsets[row] : offsets[row + 1]], int(labels[row])
