"""Bringing a folder of shards up to a recipe, with any way of mapping over the shards."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from prisim.progress import progress
from prisim.simulation.recipe import Recipe
from prisim.storage import dataset
from prisim.storage.dataset import Dataset, Manifest, Shard
from prisim.storage.location import Location, StorageError

MAX_BATCH = 8
PROGRESS_LABEL = "Simulating batches of shards"
RAY_WORTH_SHARDS = 64  # one process writes fewer sooner than Ray starts


@dataclass(frozen=True, eq=False)
class Task:
    recipe: Recipe
    folder: Location
    index: int
    stored: str | None
    """The file that may already hold the shard."""


Batch = tuple[Task, ...]
Mapper = Callable[[Callable[[Batch], list[Shard]], Sequence[Batch]], Mapping[Batch, list[Shard]]]


def _in_turn(
    function: Callable[[Batch], list[Shard]], batches: Sequence[Batch]
) -> dict[Batch, list[Shard]]:
    done = {}
    with progress(PROGRESS_LABEL, len(batches)) as advance:
        for batch in batches:
            done[batch] = function(batch)
            advance(1)
    return done


def _ensure_shard(task: Task) -> Shard:
    intact = task.stored and dataset.intact_shard(task.folder / task.stored, task.index)
    return intact or dataset.write_shard(task.folder, task.index, task.recipe.shard(task.index))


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


def write_datasets(recipes: Mapping[Location, Recipe], mapper: Mapper = _in_turn) -> list[Dataset]:
    """Simulate the shards that are missing or damaged, then write each set's manifest."""
    tasks: dict[Location, list[Task]] = {}
    for folder, recipe in recipes.items():
        stored = dataset.stored_shards(folder, recipe.plain())
        require_room(folder, recipe.least_bytes * (1 - len(stored) / recipe.shard_count))
        dataset.begin(folder, recipe.plain())
        tasks[folder] = [Task(recipe, folder, i, stored.get(i)) for i in range(recipe.shard_count)]
    done = mapper(ensure_shards, _batched([task for each in tasks.values() for task in each]))
    shards = {task: shard for batch in done for task, shard in zip(batch, done[batch], strict=True)}
    return [
        dataset.finish(
            folder, Manifest(recipe=recipe.plain(), shards=tuple(shards[t] for t in tasks[folder]))
        )
        for folder, recipe in recipes.items()
    ]
