"""A table in one Parquet file, or in a folder of them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from prisim.data.dataset import MANIFEST, UNFINISHED, Dataset
from prisim.data.storage import Location
from prisim.data.table import Place, Table, polars_source, quoted
from prisim.errors import InputError

MAX_ROWS = 10**9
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
def _parsing(file: Location) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise InputError(f"{file} is damaged, or is not Parquet: {cause}.") from None


def _footer(file: Location) -> tuple[pl.Schema, int]:
    """The columns and the number of rows, without fetching the rest of the file."""
    with (
        file.reaching("read"),
        _parsing(file),
        file.filesystem.open_input_file(file.path) as stream,
    ):
        footer = pq.ParquetFile(stream)
        return pl.DataFrame(footer.schema_arrow.empty_table()).schema, footer.metadata.num_rows


class ParquetTable(Table):
    def __init__(self, location: Location, files: list[Location]) -> None:
        self.location, self.files = location, files
        self._schemas, counts = zip(*map(_footer, files), strict=True)
        self._starts = np.cumsum([0, *counts])
        if self._starts[-1] > MAX_ROWS:
            raise InputError(
                f"{location} has {self._starts[-1]:,} rows; the limit is {MAX_ROWS:,}. Split it."
            )
        self.columns = self._schemas[0].names()
        self.numeric_columns = [
            name for name, dtype in self._schemas[0].items() if dtype.is_numeric()
        ]

    def lists(self, name: str) -> tuple[pl.Series, Place]:
        """A column that holds a list of numbers in each row."""
        [column], place = self._cells([self.require(name)])
        if not isinstance(column.dtype, pl.List | pl.Array) or not column.dtype.inner.is_numeric():
            raise InputError(
                f"{self.location}: {quoted(name)} must hold a list of numbers per row."
            )
        return column.cast(pl.List(pl.Float32)), place

    def _cells(self, columns: list[str]) -> tuple[list[pl.Series], Place]:
        parts = []
        for file, schema in zip(self.files, self._schemas, strict=True):
            missing = [column for column in columns if column not in schema]
            if missing:
                raise InputError(
                    f"{file} has no column {quoted(missing[0])}, which {self.files[0].name} has. "
                    "Keep one table in a folder."
                )
            # By position: Polars would read a name such as "*" as a pattern.
            wanted = pl.nth([schema.names().index(column) for column in columns])
            with _parsing(file):
                scan = pl.scan_parquet(polars_source(file), glob=False, hive_partitioning=False)
                parts.append(scan.select(wanted).collect())
        with _parsing(self.location):
            return pl.concat(parts, how="vertical_relaxed").get_columns(), self._place

    def _place(self, row: int) -> str:
        index = int(np.searchsorted(self._starts, row, side="right")) - 1
        return f"{self.files[index]}, row {row - self._starts[index] + 1}"
