"""Recordings whose emitters are known, in batches that any worker can fetch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import pyarrow as pa
from pyarrow import fs

from prisim.errors import InputError
from prisim.pulses.fields import STABLE_MEASURES
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import read_recordings
from prisim.pulses.recording import Recording
from prisim.simulation.recipe import Recipe
from prisim.storage.dataset import MANIFEST, UNFINISHED, Dataset, Shard
from prisim.storage.location import Location

SUFFIXES = {"csv", "tsv", "txt", "dat", "parquet", "pq", "h5", "hdf5", "hdf", "npy", "npz", "mat"}

Scene = tuple[str, Recording]
"""With the name that the report gives it."""
Batch = Callable[[], Iterator[Scene]]


def simulated(recipe: Recipe) -> list[Batch]:
    return [partial(_split_shard, recipe.shard, index) for index in range(recipe.shard_count)]


def stored(place: Location, layout: PulseLayout) -> list[Batch]:
    """From a data set of scenes, a file of pulses, or a folder of such files."""
    if not place.info().is_file and any((place / name).exists() for name in (MANIFEST, UNFINISHED)):
        dataset = Dataset.open(place)
        if dataset.manifest.recipe["scenario"].get("kind") != "mixture":
            raise InputError(
                f"{place} holds no interleaved emitters to sort. Simulate --scenario mixture."
            )
        return [partial(_split_shard, dataset.read, shard) for shard in dataset.shards]
    return [partial(_read_file, place, file, layout) for file in files_in(place)]


def files_in(place: Location) -> list[Location]:
    """The file itself, or the folder's files of pulses, however deep."""
    if not place.exists():
        raise InputError(f"There is no file or folder {place}.")
    if place.info().is_file:
        return [place]
    with place.reaching("list"):
        entries = place.filesystem.get_file_info(fs.FileSelector(place.path, recursive=True))
    names = sorted(
        entry.path.removeprefix(place.path)
        for entry in entries
        if entry.is_file and entry.extension.lower() in SUFFIXES
    )
    if files := [place / name[1:] for name in names if "/." not in name]:
        return files
    endings = ", ".join(sorted(SUFFIXES))
    raise InputError(f"{place} holds no file of pulses: none ends in {endings}.")


def _split_shard(fetch: Callable[[Any], pa.Table], shard: Shard | int) -> Iterator[Scene]:
    return ((f"scene {each.name}", each) for each in read_recordings(fetch(shard)))


def _read_file(place: Location, file: Location, layout: PulseLayout) -> Iterator[Scene]:
    path = file.name if file == place else file.uri.removeprefix(f"{place}/")
    recordings = read_recordings(file, layout, STABLE_MEASURES)
    if recordings.labels is None:
        raise InputError(
            f"{file} has no labels to score against. Name their column with --label-column, "
            "or sort the file with `prisim analyze`."
        )
    is_named = len(recordings) > 1 or layout.recording is not None
    return ((f"{path}: {each.name}" if is_named else path, each) for each in recordings)
