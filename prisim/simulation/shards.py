"""Bringing a folder of shards up to a recipe, with any way of mapping over the shards."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from prisim.progress import map_in_turn
from prisim.simulation.recipe import Recipe
from prisim.storage import dataset
from prisim.storage.dataset import Dataset, Manifest, Shard
from prisim.storage.location import Location, StorageError

MAX_BATCH = 8


class Task(NamedTuple):
    recipe: Recipe
    folder: Location
    number: int
    stored: str | None
    """The file that may already hold the shard."""


Batch = tuple[Task, ...]
Mapper = Callable[[Callable[[Batch], list[Shard]], Sequence[Batch], str], list[list[Shard]]]


def _ensure_shard(task: Task) -> Shard:
    intact = task.stored and dataset.intact_shard(task.folder / task.stored, task.number)
    return intact or dataset.write_shard(task.folder, task.number, task.recipe.shard(task.number))


def ensure_shards(batch: Batch) -> list[Shard]:
    # Two at a time, so that one is simulated while the other waits for storage.
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(_ensure_shard, batch))


def _batched(tasks: list[Task]) -> list[Batch]:
    """Batches shrink towards the end, so that the workers finish together."""
    batches, start = [], 0
    while start < len(tasks):
        size = min(MAX_BATCH, 1 + (len(tasks) - start) // 8)
        batches.append(tuple(tasks[start : start + size]))
        start += size
    return batches


def require_room(folder: Location, size: float) -> None:
    if folder.is_local:
        nearest = next(p for p in (Path(folder.path), *Path(folder.path).parents) if p.exists())
        free = shutil.disk_usage(nearest).free
        if size > free:
            raise StorageError(
                f"{folder} needs at least {size / 1e6:,.0f} MB, "
                f"and its disk has {free / 1e6:,.0f} MB free."
            )


def write_datasets(
    recipes: Mapping[Location, Recipe], mapper: Mapper = map_in_turn
) -> list[Dataset]:
    """Simulate the shards that are missing or damaged, then write each set's manifest."""
    tasks = []
    for folder, recipe in recipes.items():
        stored = dataset.stored_shards(folder, recipe.plain())
        require_room(folder, recipe.least_bytes * (1 - len(stored) / recipe.shard_count))
        dataset.begin(folder, recipe.plain())
        tasks += [Task(recipe, folder, i, stored.get(i)) for i in range(recipe.shard_count)]
    shards = chain(*mapper(ensure_shards, _batched(tasks), "Simulating batches of shards"))
    return [
        dataset.finish(
            folder,
            Manifest(recipe=recipe.plain(), shards=tuple(islice(shards, recipe.shard_count))),
        )
        for folder, recipe in recipes.items()
    ]
