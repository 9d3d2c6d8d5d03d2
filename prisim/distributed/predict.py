"""Every model's predictions for every shard, on Ray actors."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

from prisim.classifiers.model import Model
from prisim.classifiers.prediction import READ_COLUMNS, predict_shard
from prisim.distributed.actors import map_on_actors
from prisim.distributed.placement import Placement
from prisim.distributed.worker import prepare_worker
from prisim.storage import parquet
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location


@dataclass
class _Predictor:
    models: Mapping[str, Location]
    sets: Mapping[str, Dataset]
    scratch: Location
    placement: Placement

    @cached_property
    def _opened(self) -> dict[str, Model]:
        device = str(prepare_worker(self.placement))
        return {key: Model.open(folder, device) for key, folder in self.models.items()}

    def __call__(self, piece: tuple[str, int]) -> None:
        split, index = piece
        table = self.sets[split].read(self.sets[split].shards[index], READ_COLUMNS)
        if (predictions := predict_shard(self._opened, split, table)) is not None:
            (self.scratch / _name(piece)).write(parquet.encode(predictions))


def _name(piece: tuple[str, int]) -> str:
    return "{}-{:06d}.parquet".format(*piece)


def predict_on_ray(
    models: Mapping[str, Location],
    sets: Mapping[str, Dataset],
    scratch: Location,
    placement: Placement,
) -> pa.Table:
    """Each shard's predictions wait in `scratch`, so that an interrupted job keeps them."""
    pieces = [(split, i) for split, dataset in sets.items() for i in range(len(dataset.shards))]
    done = set(scratch.names())
    missing = [piece for piece in pieces if _name(piece) not in done]
    predictor = _Predictor(models, sets, scratch, placement)
    map_on_actors(predictor, missing, placement, "Predicting shards")
    parts = [parquet.decode((scratch / name).read()) for name in scratch.names()]
    # Only some sets have the errors of estimates.
    return pa.concat_tables(parts, promote_options="default")
