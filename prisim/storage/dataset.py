"""A stored data set: Parquet shards, and the manifest that vouches for them."""

import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from prisim.errors import InputError
from prisim.spec import Spec
from prisim.storage import parquet
from prisim.storage.location import Location
from prisim.storage.versions import read_versioned, write_versioned

MANIFEST = "manifest.json"
UNFINISHED = "unfinished.json"
# A shard's name holds the start of its checksum, so it can be trusted before a manifest exists.
SHARD_NAME = re.compile(r"part-(\d{6})-([0-9a-f]{16})\.parquet")


class Shard(Spec):
    file: str
    rows: int
    xxh128: str
    modulations: dict[str, int]
    """Rows of each modulation; empty for pulse descriptor words."""


class Manifest(Spec):
    recipe: dict[str, Any]
    """Everything that the content depends on: scenario, size, seed and split."""
    shards: tuple[Shard, ...]


def _describe(index: int, content: pa.Buffer, table: pa.Table) -> Shard:
    checksum = xxh3_128_hexdigest(content)
    labelled = "modulation" in table.column_names
    counts = table["modulation"].value_counts().to_pylist() if labelled else []
    return Shard(
        file=f"part-{index:06d}-{checksum[:16]}.parquet",
        rows=table.num_rows,
        xxh128=checksum,
        modulations={count["values"]: count["counts"] for count in counts},
    )


def write_shard(folder: Location, index: int, table: pa.Table) -> Shard:
    """Store one shard. Writing it twice gives the same file."""
    # Noisy floats barely compress.
    content = parquet.encode(table, compress=False)
    shard = _describe(index, content, table)
    (folder / shard.file).write(content)
    return shard


def read_shard(folder: Location, shard: Shard, columns: list[str] | None = None) -> pa.Table:
    return parquet.decode(_read_checked(folder, shard), columns)


def _read_checked(folder: Location, shard: Shard) -> pa.Buffer:
    content = (folder / shard.file).read()
    if xxh3_128_hexdigest(content) != shard.xxh128:
        raise InputError(
            f"{folder / shard.file} is damaged: its checksum differs from the manifest's. "
            "Run its simulation again to repair it."
        )
    return content


def intact_shard(file: Location, index: int) -> Shard | None:
    """Describe a stored shard, unless it is damaged."""
    content = file.read()
    if xxh3_128_hexdigest(content)[:16] not in file.name:
        return None
    return _describe(index, content, parquet.decode(content, ["modulation"]))


def stored_shards(folder: Location, recipe: dict[str, Any]) -> dict[int, str]:
    """The shard files that `folder` already has, by index. One with other content is refused."""
    names = folder.names()
    # Another job may be finishing the same set: it writes the manifest before it drops its mark.
    for mark in (UNFINISHED, MANIFEST):
        if (folder / mark).exists():
            if read_versioned(folder / mark, "data set")["recipe"] != recipe:
                raise InputError(
                    f"{folder} holds a data set with another scenario, size, seed or split. "
                    "Choose an empty folder."
                )
            return {int(match[1]): match[0] for match in map(SHARD_NAME.fullmatch, names) if match}
    if names:
        raise InputError(f"{folder} holds other files, such as {names[0]}. Choose an empty folder.")
    return {}


def begin(folder: Location, recipe: dict[str, Any]) -> None:
    if not (folder / MANIFEST).exists():
        write_versioned(folder / UNFINISHED, "data set", {"recipe": recipe})


def finish(folder: Location, manifest: Manifest) -> "Dataset":
    listed = {shard.file for shard in manifest.shards}
    for name in folder.names():
        if SHARD_NAME.fullmatch(name) and name not in listed:
            (folder / name).remove()
    write_versioned(folder / MANIFEST, "data set", manifest.plain())
    (folder / UNFINISHED).remove()
    folder.remove_abandoned_files()
    return Dataset(folder, manifest)


@dataclass(frozen=True)
class Dataset:
    folder: Location
    manifest: Manifest

    @classmethod
    def open(cls, folder: Location) -> "Dataset":
        if not (folder / MANIFEST).exists() and (folder / UNFINISHED).exists():
            raise InputError(f"{folder} is unfinished. Run its simulation again to resume it.")
        fields = read_versioned(folder / MANIFEST, "data set")
        return cls(folder, Manifest.parse(fields, str(folder / MANIFEST)))

    @property
    def shards(self) -> tuple[Shard, ...]:
        return self.manifest.shards

    @property
    def rows(self) -> int:
        return sum(shard.rows for shard in self.shards)

    @property
    def modulations(self) -> list[str]:
        return list({name: None for shard in self.shards for name in shard.modulations})

    def read(self, shard: Shard, columns: list[str] | None = None) -> pa.Table:
        return read_shard(self.folder, shard, columns)

    def verify(self) -> None:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(lambda shard: _read_checked(self.folder, shard).size, self.shards))
