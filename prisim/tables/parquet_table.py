"""A table in one Parquet file, or in a folder of them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from prisim.errors import InputError
from prisim.storage.dataset import MANIFEST, UNFINISHED, Dataset
from prisim.storage.location import Location
from prisim.tables.cells import Place, quoted
from prisim.tables.table import POLARS_ERRORS, UNIT_KEYS, Table, column_key, polars_source

SUFFIXES = (".parquet", ".pq")


def parquet_files(folder: Location) -> list[Location]:
    """A data set's shards, checked against its manifest; else the Parquet files, by name."""
    names = folder.names()
    manifest = (folder / MANIFEST).read_json() if MANIFEST in names else None
    ours = isinstance(manifest, dict) and manifest.get("format") == "prisim data set"
    if ours or UNFINISHED in names:
        dataset = Dataset.open(folder)
        dataset.verify()
        return [folder / shard.file for shard in dataset.shards]
    files = [folder / name for name in names if name.lower().endswith(SUFFIXES)]
    if not files:
        raise InputError(
            f"{folder} is a folder with no .parquet files directly in it. "
            "Name a file, or the folder that holds the files."
        )
    return files


@contextmanager
def _parsing(file: Location | str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, *POLARS_ERRORS) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"{file} is damaged, or is not Parquet: {cause}.") from None


def _footer(file: Location) -> tuple[pa.Schema, int]:
    """The columns and the number of rows, without fetching the rest of the file."""
    with (
        file.reaching("read"),
        _parsing(file),
        file.filesystem.open_input_file(file.path) as stream,
    ):
        footer = pq.ParquetFile(stream)
        return footer.schema_arrow, footer.metadata.num_rows


def _notes(metadata: dict[bytes, bytes] | None) -> dict[str, str]:
    return {
        column_key(key.decode(errors="replace")): value.decode(errors="replace")
        for key, value in (metadata or {}).items()
    }


def _units(schema: pa.Schema) -> dict[str, str]:
    notes = {field.name: _notes(field.metadata) for field in schema}
    return {name: own[key] for name, own in notes.items() for key in UNIT_KEYS if key in own}


class ParquetTable(Table):
    def __init__(self, location: Location, files: list[Location]) -> None:
        super().__init__(location, files, "Parquet")
        self._schemas, counts = zip(*map(_footer, files), strict=True)
        self._starts = np.cumsum([0, *counts])
        self._check_size(self._starts[-1], 0)
        if files != [location]:
            self.form["files"] = len(files)
        with _parsing(files[0]):
            self._take_columns(pl.DataFrame(self._schemas[0].empty_table()).schema)
        self.notes = _notes(self._schemas[0].metadata)
        self.units = _units(self._schemas[0])

    def _cells(
        self, columns: list[str], numbers: Collection[str], times: Collection[str]
    ) -> tuple[list[pl.Series], Place]:
        parts = []
        for file, schema in zip(self.files, self._schemas, strict=True):
            missing = [column for column in columns if column not in schema.names]
            if missing:
                raise InputError(
                    f"{file} has no column {quoted(missing[0])}, which {self.files[0].name} has. "
                    "Keep one table in a folder."
                )
            if any(_units(schema).get(column) != self.units.get(column) for column in columns):
                raise InputError(
                    f"{file} gives other units than {self.files[0].name}. Read them one by one."
                )
            # By position: Polars would read a name such as "*" as a pattern.
            wanted = pl.nth([schema.names.index(column) for column in columns])
            with _parsing(file):
                scan = pl.scan_parquet(polars_source(file), glob=False, hive_partitioning=False)
                parts.append(scan.select(wanted).collect())
        with _parsing(self.source):
            whole = pl.concat(parts, how="vertical_relaxed")
        return whole.get_columns(), self._place

    def _place(self, row: int) -> str:
        index = int(np.searchsorted(self._starts, row, side="right")) - 1
        return f"{self.files[index]}, row {row - self._starts[index] + 1}"
