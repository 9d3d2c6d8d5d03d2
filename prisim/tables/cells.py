"""Columns as a file stores them, and their cells as checked numbers, times or names."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prisim.errors import InputError

MAX_NAMES_SHOWN = 12
MAX_TEXT_SHOWN = 40
GROUPING_SPACES = "\xa0\u202f"  # what spreadsheets put between thousands, as in French
DATE, CLOCK = r"\d{4}-\d\d-\d\d[T ]", r"\d\d?:\d\d:\d\d"
# Holds the nanoseconds of "1800000000.123456789" seconds, which float64 would round away.
EXACT = pl.Decimal(38, 12)
EXACT_FROM, EXACT_UP_TO = 1e8, 1e25

# Names the place of a row that was read, such as "pulses.csv, line 12".
Place = Callable[[int], str]


def quoted(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= MAX_TEXT_SHOWN else shown[:MAX_TEXT_SHOWN] + "…")


def listed(names: Sequence[str]) -> str:
    more = len(names) - MAX_NAMES_SHOWN
    return ", ".join(map(quoted, names[:MAX_NAMES_SHOWN])) + (f" and {more} more" * (more > 0))


class CellError(InputError):
    column: str = ""
    """As `quoted` shows it."""


@dataclass(frozen=True)
class Cells:
    source: str
    stored: dict[str, pl.Series]
    place: Place
    usual_decimal_mark: str = "."
    """Where it is the other mark, 1,234 may be a little over one or over a thousand."""

    def _column(self, name: str) -> pl.Series:
        # Named as messages show it, which also keeps Polars from taking "^a$" for a pattern.
        column = self.stored[name].alias(quoted(name))
        if column.dtype.is_nested():
            raise InputError(
                f"{self.source}: column {column.name} holds {column.dtype}, "
                "where one value in each row is needed."
            )
        return column

    def optional(self, name: str) -> pl.Series:
        """Null where a cell is empty."""
        column = self._column(name)
        if column.dtype == pl.String:
            return column.str.replace_all("\xa0", " ", literal=True).replace("", None)
        return column.fill_nan(None) if column.dtype.is_float() else column

    def keys(self, name: str) -> pl.Series:
        """May be text, but not empty."""
        column = self.optional(name)
        self.refuse(column.is_null(), name, "is not a name")
        return column

    def is_blank(self, name: str) -> bool:
        """Whether the column has nothing but empty and NaN cells."""
        column = self._column(name).to_physical()

        def blank(part: pl.Series) -> bool:
            return part.cast(pl.String).fill_null("").str.contains("(?i)^(nan|n/?a)?$").all()

        return blank(column.head(100)) and blank(column.unique())

    def numbers(self, names: Sequence[str], times: Collection[str] = ()) -> list[pl.Series]:
        """Finite numbers; integers stay integers.

        Those that are `times` lose no digit: they may be decimals, dates or durations.
        """
        columns = [self._column(name) for name in names]
        columns = [_ungrouped(c) if c.dtype == pl.String else c for c in columns]
        decimal_comma = self._uses_decimal_commas([c for c in columns if c.dtype == pl.String])
        numbers = []
        for name, column in zip(names, columns, strict=True):
            dtype, exact = column.dtype, name in times
            if dtype == pl.String:
                values = _parse(column, decimal_comma, exact)
            elif dtype.is_numeric() or (exact and dtype.is_temporal() and dtype != pl.Date):
                values = column.cast(pl.Float64) if dtype.is_decimal() and not exact else column
            else:
                raise InputError(
                    f"{self.source}: column {column.name} holds {dtype}, "
                    "not numbers. Convert it, or choose another column."
                )
            if not all_finite(values):
                bad = ~values.is_finite() if values.dtype.is_float() else values.is_null()
                kind = "a time like the first" if values.dtype.is_temporal() else "a finite number"
                self._refuse_first(bad.fill_null(True), column, f"is not {kind}")
            numbers.append(values)
        return numbers

    def exploded(self, names: Sequence[str]) -> tuple["Cells", np.ndarray]:
        """Columns with a list in each row, as one item in each; and where each row's items end."""
        lengths = [self.stored[name].list.len().fill_null(0) for name in names]
        for name, own in zip(names, lengths, strict=True):
            for row in (own != lengths[0]).arg_true().head(1):
                raise InputError(
                    f"{self.place(row)}: {quoted(name)} and {quoted(names[0])} differ in length."
                )
        ends = np.cumsum(lengths[0].to_numpy(), dtype=np.int64)
        items = {name: self.stored[name].filter(lengths[0] > 0).explode() for name in names}

        def place(item: int) -> str:
            return self.place(int(np.searchsorted(ends, item, side="right")))

        return replace(self, stored=items, place=place), ends

    def refuse(self, bad: pl.Series, name: str, problem: str) -> None:
        self._refuse_first(bad, self._column(name), problem)

    def _refuse_first(
        self,
        bad: pl.Series,
        column: pl.Series,
        problem: str,
        fix: str = "Correct it, or delete the row.",
    ) -> None:
        rows = bad.arg_true()
        if rows.is_empty():
            return
        cell = column[rows[0]]
        cause = "the cell is empty" if cell in (None, "") else f"{quoted(cell)} {problem}"
        others = f" (the first of {len(rows):,} such cells)" if len(rows) > 1 else ""
        error = CellError(f"{self.place(rows[0])}, column {column.name}: {cause}{others}. {fix}")
        error.column = column.name
        raise error

    def _uses_decimal_commas(self, texts: list[pl.Series]) -> bool:
        marked = {mark: _with_mark(texts, mark) for mark in ",."}
        if marked[","] and marked["."]:
            (column, commas), (other, points) = marked[","][0], marked["."][0]
            row = commas.arg_true()[0]
            problem = f"has a point, but {quoted(column[row])} ({self.place(row)}) has a comma"
            fix = "Use one decimal mark, and no thousands separators."
            self._refuse_first(points, other, problem, fix)
        mark = "," if self.usual_decimal_mark == "." else "."
        grouped = f"^{_grouped(mark)}$"
        if marked[mark] and all(
            column.filter(cells).str.contains(grouped).all() for column, cells in marked[mark]
        ):
            column, cells = marked[mark][0]
            problem = "may have a decimal mark or a thousands separator"
            fix = f"Write it as 1{self.usual_decimal_mark}234 or as 1234."
            self._refuse_first(cells, column, problem, fix)
        return bool(marked[","])


def all_finite(values: pl.Series) -> bool:
    if values.has_nulls():
        return False
    # A sum is quicker than a test of each value.
    return not values.dtype.is_float() or math.isfinite(values.sum()) or values.is_finite().all()


def _ungrouped(column: pl.Series) -> pl.Series:
    """Without thousands separators, where 9,000.5 or 9,000,000 shows which mark they are."""
    if column.str.contains_any([*GROUPING_SPACES, "−"]).any():
        column = column.str.replace("−", "-", literal=True)
        column = column.str.replace_all(rf"[{GROUPING_SPACES}](\d{{3}})", "${1}")
    if not column.str.contains(r"[.,]\d{3}[.,]").any():
        return column
    for separator, decimal in (",.", ".,"):
        whole, fraction = _grouped(separator), rf"([{decimal}]\d+)"
        if column.str.contains(rf"^{whole}({fraction}|[{separator}]\d{{3}})$").any():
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


def _parse(column: pl.Series, decimal_comma: bool, exact: bool) -> pl.Series:
    """Text as numbers, null where it is none. Whole numbers stay exact beyond 2^53."""
    if column.head(100).cast(pl.Int64, strict=False).null_count() == 0:
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == 0:
            return whole
    if exact and column.head(1).str.contains(f"^({DATE})?{CLOCK}").any():
        return _parse_clock(column.str.replace(",", ".", literal=True))
    text = column.str.replace(",", ".", literal=True) if decimal_comma else column
    sizes = text.head(100).cast(pl.Float64, strict=False).abs()
    large = exact and sizes.is_between(EXACT_FROM, EXACT_UP_TO).fill_null(False).all()
    return text.cast(EXACT if large else pl.Float64, strict=False)


def _parse_clock(text: pl.Series) -> pl.Series:
    """ISO 8601 only, since other orders of day and month cannot be told apart."""
    if not text.head(1).str.contains(DATE).any():
        return text.str.to_time("%H:%M:%S%.f", strict=False)
    zone = "%#z" if text.head(1).str.contains(rf"{CLOCK}[\d.]*[Z+-]").any() else ""
    return text.str.replace(" ", "T", literal=True).str.to_datetime(
        f"%Y-%m-%dT%H:%M:%S%.f{zone}", time_unit="ns", strict=False
    )
