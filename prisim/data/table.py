"""What every table offers, whatever its format: named columns, with every cell checked."""

import hashlib
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from difflib import get_close_matches

import polars as pl

from prisim.data.storage import Location
from prisim.errors import InputError

MAX_NAMES_SHOWN = 12
MAX_TEXT_SHOWN = 40
GROUPING_SPACES = "\xa0\u202f"  # what spreadsheets put between thousands, as in French

# Names the place of a row that was read, such as "pulses.csv, line 12".
Place = Callable[[int], str]


def column_key(name: str) -> str:
    """`toa_us`, `TOA_US` and `ToA us` are one name."""
    return re.sub(r"[\W_]+", "", name).casefold() or name


def quoted(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= MAX_TEXT_SHOWN else shown[:MAX_TEXT_SHOWN] + "…")


def listed(names: Sequence[str]) -> str:
    more = len(names) - MAX_NAMES_SHOWN
    return ", ".join(map(quoted, names[:MAX_NAMES_SHOWN])) + (f" and {more} more" * (more > 0))


def polars_source(file: Location) -> str | bytes:
    """Polars maps a local file itself. S3 goes through `Location`, to share its credentials."""
    return file.path if file.is_local else file.read().to_pybytes()


class Table(ABC):
    location: Location
    files: list[Location]
    columns: list[str]
    numeric_columns: list[str]
    """Columns meant to hold numbers, though some of their cells may not."""
    usual_decimal_mark = "."
    """Where it is the other mark, 1,234 may be a little over one or over a thousand."""

    @abstractmethod
    def _cells(self, columns: list[str]) -> tuple[list[pl.Series], Place]:
        """The columns as they are stored, in the table's own row order."""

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
                f"{self.location} has {len(matches)} columns called {quoted(name)}. "
                "Give each its own name."
            )
        return matches[0] if matches else None

    def require(self, name: str) -> str:
        column = self.find(name)
        if column is None:
            close = get_close_matches(name, self.columns, n=1, cutoff=0.8)
            hint = f" Did you mean {quoted(close[0])}?" if close else ""
            raise InputError(
                f"{self.location} has no column {quoted(name)}; "
                f"it has {listed(self.columns)}.{hint}"
            )
        return column

    def read(
        self, numbers: Sequence[str], keys: Sequence[str] = (), optional: Sequence[str] = ()
    ) -> pl.DataFrame:
        """Every row of these columns, each under the name by which it was asked for.

        `numbers` are finite, and integers stay integers. `keys` may be text but not empty.
        Empty cells of the `optional` columns are null.
        """
        found = {name: self.require(name) for name in (*numbers, *keys, *optional)}
        columns = list(dict.fromkeys(found.values()))
        stored, place = self._cells(columns)
        if stored[0].is_empty():
            raise self._no_rows()
        # Named as messages show them, which also keeps Polars from taking "^a$" for a pattern.
        cells = {
            name: stored[columns.index(found[name])].alias(quoted(found[name])) for name in found
        }
        for column in cells.values():
            if column.dtype.is_nested():
                raise InputError(
                    f"{self.location}: column {column.name} holds {column.dtype}, "
                    "where one value in each row is needed."
                )
        result = {name: _blank_as_null(cells[name]) for name in (*keys, *optional)}
        for name in keys:
            _refuse_first(result[name].is_null(), cells[name], place, "is not a name")
        parsed = self._numbers([cells[name] for name in numbers], place)
        return pl.DataFrame(dict(zip(numbers, parsed, strict=True)) | result)

    def _no_rows(self) -> InputError:
        return InputError(f"{self.location} has a header but no rows.")

    def _numbers(self, columns: list[pl.Series], place: Place) -> list[pl.Series]:
        columns = [_ungrouped(c) if c.dtype == pl.String else c for c in columns]
        texts = [column for column in columns if column.dtype == pl.String]
        decimal_comma = self._uses_decimal_commas(texts, place)
        numbers = []
        for column in columns:
            if column.dtype == pl.String:
                values = _parse(column, decimal_comma)
            elif column.dtype.is_numeric():
                values = column.cast(pl.Float64) if column.dtype.is_decimal() else column
            else:
                raise InputError(
                    f"{self.location}: column {column.name} holds {column.dtype}, "
                    "not numbers. Convert it, or choose another column."
                )
            bad = ~values.is_finite() if values.dtype.is_float() else values.is_null()
            _refuse_first(bad.fill_null(True), column, place, "is not a finite number")
            numbers.append(values)
        return numbers

    def _uses_decimal_commas(self, texts: list[pl.Series], place: Place) -> bool:
        marked = {mark: _with_mark(texts, mark) for mark in ",."}
        if marked[","] and marked["."]:
            (column, commas), (other, points) = marked[","][0], marked["."][0]
            row = commas.arg_true()[0]
            problem = f"has a point, but {quoted(column[row])} ({place(row)}) has a comma"
            fix = "Use one decimal mark, and no thousands separators."
            _refuse_first(points, other, place, problem, fix)
        mark = "," if self.usual_decimal_mark == "." else "."
        grouped = f"^{_grouped(mark)}$"
        if marked[mark] and all(
            column.filter(cells).str.contains(grouped).all() for column, cells in marked[mark]
        ):
            column, cells = marked[mark][0]
            problem = "may have a decimal mark or a thousands separator"
            fix = f"Write it as 1{self.usual_decimal_mark}234 or as 1234."
            _refuse_first(cells, column, place, problem, fix)
        return bool(marked[","])


def _ungrouped(column: pl.Series) -> pl.Series:
    """Without thousands separators, where a cell such as 9,000.5 shows which mark they are."""
    if column.str.contains_any(list(GROUPING_SPACES)).any():
        column = column.str.replace_all(rf"[{GROUPING_SPACES}](\d{{3}})", "${1}")
    if not all(column.str.contains(mark, literal=True).any() for mark in ",."):
        return column
    for separator, decimal in (",.", ".,"):
        whole, fraction = _grouped(separator), rf"([{decimal}]\d+)"
        if column.str.contains(f"^{whole}{fraction}$").any():
            grouped = column.str.contains(f"^{whole}{fraction}?$").fill_null(False)
            return column.str.replace_all(separator, "", literal=True).zip_with(grouped, column)
    return column


def _grouped(separator: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+"


def _with_mark(texts: list[pl.Series], mark: str) -> list[tuple[pl.Series, pl.Series]]:
    """The columns that have numbers with this mark in them, and which cells those are."""
    return [
        (column, cells)
        for column in texts
        if (has_mark := column.str.contains(mark, literal=True)).any()
        and (cells := has_mark & column.str.contains(r"^[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?$")).any()
    ]


def _parse(column: pl.Series, decimal_comma: bool) -> pl.Series:
    """Text as numbers, null where it is none. Whole numbers stay exact beyond 2^53."""
    if column.head(100).cast(pl.Int64, strict=False).null_count() == 0:
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == 0:
            return whole
    text = column.str.replace(",", ".", literal=True) if decimal_comma else column
    return text.cast(pl.Float64, strict=False)


def _blank_as_null(column: pl.Series) -> pl.Series:
    if column.dtype == pl.String:
        return column.str.replace_all("\xa0", " ", literal=True).replace("", None)
    return column.fill_nan(None) if column.dtype.is_float() else column


def _refuse_first(
    bad: pl.Series,
    column: pl.Series,
    place: Place,
    problem: str,
    fix: str = "Correct it, or delete the row.",
) -> None:
    rows = bad.arg_true()
    if rows.is_empty():
        return
    cell = column[rows[0]]
    cause = "the cell is empty" if cell in (None, "") else f"{quoted(cell)} {problem}"
    others = f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""
    raise InputError(f"{place(rows[0])}, column {column.name}: {cause}{others}. {fix}")
