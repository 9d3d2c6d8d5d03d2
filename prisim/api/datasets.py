"""Making and opening data sets in this process."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from prisim.errors import InputError
from prisim.memory import free_memory
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location

if TYPE_CHECKING:
    import polars as pl


def simulate(
    scenario: str | os.PathLike[str] | dict[str, Any] = "paper",
    *,
    per_class: int | None = None,
    seed: int,
    split: str = "train",
    scenes: int | None = None,
    with_pulses: bool = False,
) -> pa.Table:
    """The rows that `prisim simulate` would store. A `mixture` or `fleet` is sized in `scenes`."""
    from prisim.simulation.recipe import Recipe

    size = {"per_class": per_class, "scenes": scenes, "with_pulses": with_pulses}
    recipe = Recipe.parse({"scenario": scenario, "seed": seed, "split": split} | size, "simulate")
    if recipe.least_bytes > free_memory():
        raise InputError(
            f"{recipe.describe()} take at least {recipe.least_bytes / 1e9:,.0f} GB, more than the "
            "free memory. Write them to storage with `prisim simulate`."
        )
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return pa.concat_tables(pool.map(recipe.shard, range(recipe.shard_count)))


def load(dataset: str | os.PathLike[str]) -> "pl.LazyFrame":
    """A stored data set, after checking every shard against the manifest."""
    import polars as pl
    import pyarrow.dataset

    stored = Dataset.open(Location.of(dataset))
    stored.verify()
    paths = [(stored.folder / shard.file).path for shard in stored.shards]
    if stored.folder.is_local:
        return pl.scan_parquet(paths, glob=False)
    # Through PyArrow, so that S3 is configured in one way.
    return pl.scan_pyarrow_dataset(
        pyarrow.dataset.dataset(paths, filesystem=stored.folder.filesystem)
    )
