"""What every table offers, whatever its format: named columns, with every cell checked."""

import hashlib
import logging
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import cached_property
from typing import NamedTuple

import polars as pl

from prisim.errors import InputError, logger
from prisim.storage.location import Location
from prisim.tables.cells import Cells, Place, listed, quoted
from prisim.tables.named_arrays import ArrayFile

MAX_ROWS = 10**9
MAX_COLUMNS = 4096
POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
UNIT_KEYS = ("unit", "units")  # of a column's own metadata


class Vocabulary(NamedTuple):
    """What the caller knows about names, by which a header or an array is recognised."""

    rank: Callable[[str], int]
    """How surely a name is that of a column that the caller is after; 0 if it is not."""
    is_unit: Callable[[str], bool]
    describe_arrays: Callable[[ArrayFile], None]
    """Adds the names and units that a well-known layout of HDF5 arrays leaves unsaid."""


def column_key(name: str) -> str:
    """`toa_us`, `TOA_US` and `ToA us` are one name."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


def name_columns(width: int) -> list[str]:
    """The names of columns that have none."""
    return [str(number) for number in range(1, width + 1)]


def polars_source(file: Location) -> str | bytes:
    """Polars maps a local file itself. S3 goes through `Location`, to share its credentials."""
    return file.path if file.is_local else file.read().to_pybytes()


class NoRows(InputError):
    """The table has columns, and nothing in them."""


class Table(ABC):
    columns: list[str]
    numeric_columns: list[str]
    """Columns meant to hold numbers, though some of their cells may not."""
    list_columns: Sequence[str] = ()
    """Columns with a list of numbers in each row."""
    has_header = True
    usual_decimal_mark = "."

    def __init__(self, source: Location | str, files: list[Location], file_format: str) -> None:
        self.source = str(source)
        """What messages call the table: its path, or a few words if it is in memory."""
        self.name = self.source.rpartition("/")[2]
        self.files = files
        self.form: dict[str, str | int | None] = {"format": file_format}
        """How the table was found to be stored."""
        self.units: dict[str, str] = {}
        """Of the columns whose unit the file gives elsewhere than in their names."""
        self.notes: dict[str, str] = {}
        """The file's own metadata, by `column_key`."""
        self.notices: list[str] = []

    @abstractmethod
    def _cells(
        self, columns: list[str], numbers: Collection[str], times: Collection[str]
    ) -> tuple[list[pl.Series], Place]:
        """The columns as they are stored, in the table's own row order."""

    def notify(self, notice: str, level: int = logging.WARNING) -> None:
        line = f"{self.name}: {notice}"
        if line not in self.notices:
            self.notices.append(line)
            logger.log(level, "%s", line)

    @cached_property
    def sha256(self) -> str:
        """A digest of the table's files, read a block at a time."""
        digest = hashlib.sha256()
        for file in self.files:
            with file.reaching("read"), file.filesystem.open_input_file(file.path) as stream:
                while block := stream.read(2**24):
                    digest.update(block)
        return digest.hexdigest()

    def find(self, name: str) -> str | None:
        """The column called `name`, in any letter case."""
        matches = [column for column in self.columns if column == name] or [
            column for column in self.columns if column_key(column) == column_key(name)
        ]
        if len(matches) > 1:
            raise InputError(
                f"{self.source} has {len(matches)} columns called {quoted(name)}. "
                "Give each its own name."
            )
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        column = self.find(name)
        if column is None and not self.has_header:
            raise InputError(
                f"{self.source} has no header, so no column {quoted(name)}. "
                f"Its columns go by their numbers, 1 to {len(self.columns)}."
            )
        if column is None:
            close = get_close_matches(name, self.columns, n=1, cutoff=0.8)
            hint = f" Did you mean {quoted(close[0])}?" if close else ""
            raise InputError(
                f"{self.source} has no column {quoted(name)}; it has {listed(self.columns)}.{hint}"
            )
        return column

    def cells(
        self, columns: Sequence[str], numbers: Collection[str] = (), times: Collection[str] = ()
    ) -> Cells:
        """Read these columns. Text is parsed sooner if told what `Cells.numbers` will be asked."""
        distinct = list(dict.fromkeys(columns))
        stored, place = self._cells(distinct, numbers, times)
        if stored[0].is_empty():
            raise self._no_rows()
        named = {
            name: column.arr.to_list() if isinstance(column.dtype, pl.Array) else column
            for name, column in zip(distinct, stored, strict=True)
        }
        return Cells(self.source, named, place, self.usual_decimal_mark)

    def read(self, names: Sequence[str]) -> pl.DataFrame:
        """Columns of finite numbers, each under the name by which it was asked for."""
        found = [self.require(name) for name in names]
        return pl.DataFrame(dict(zip(names, self.cells(found, found).numbers(found), strict=True)))

    def _take_columns(self, schema: pl.Schema) -> None:
        self.columns = schema.names()
        self.numeric_columns = [name for name, dtype in schema.items() if dtype.is_numeric()]
        self.list_columns = [
            name
            for name, dtype in schema.items()
            if isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()
        ]

    def _no_rows(self) -> InputError:
        return NoRows(f"{self.source} has a header but no rows.")

    def _check_size(self, rows: int, columns: int) -> None:
        if rows > MAX_ROWS:
            raise InputError(
                f"{self.source} has {rows:,} rows; the limit is {MAX_ROWS:,}. Split it."
            )
        if columns > MAX_COLUMNS:
            raise InputError(
                f"{self.source} has {columns:,} columns; the limit is {MAX_COLUMNS:,}. "
                "Put each pulse in a row of its own."
            )
