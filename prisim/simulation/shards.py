"""Bringing a folder of shards up to a recipe, with any way of mapping over the shards."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from prisim.data import dataset
from prisim.data.dataset import Dataset, Manifest, Shard
from prisim.data.storage import Location, StorageError
from prisim.simulation.recipe import Recipe

RAY_WORTH_SHARDS = 64  # one process writes fewer sooner than Ray starts


@dataclass(frozen=True, eq=False)
class Task:
    recipe: Recipe
    folder: Location
    index: int
    stored: str | None
    """The file that may already hold the shard."""


Mapper = Callable[[Callable[[Task], Shard], Sequence[Task]], Mapping[Task, Shard]]


def _in_turn(function: Callable[[Task], Shard], tasks: Sequence[Task]) -> dict[Task, Shard]:
    return {task: function(task) for task in tasks}


def ensure_shard(task: Task) -> Shard:
    intact = task.stored and dataset.intact_shard(task.folder / task.stored, task.index)
    return intact or dataset.write_shard(task.folder, task.index, task.recipe.shard(task.index))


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
    shards = mapper(ensure_shard, [task for each in tasks.values() for task in each])
    return [
        dataset.finish(
            folder, Manifest(recipe=recipe.plain(), shards=tuple(shards[t] for t in tasks[folder]))
        )
        for folder, recipe in recipes.items()
    ]
