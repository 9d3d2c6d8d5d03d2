"""Columns as a file stores them, and their cells as checked numbers, times or names."""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.tables import number_text

MAX_NAMES_SHOWN, MAX_TEXT_SHOWN = 12, 40  # More would bury the point of a message.
CORRECT_IT = "Correct it, or delete the row."
Place = Callable[[int], str]  # It says where a row came from, such as "pulses.csv, line 12".


def quoted(text: object) -> str:
    shown = str(text)
    return repr(shown if len(shown) <= MAX_TEXT_SHOWN else shown[:MAX_TEXT_SHOWN] + "…")


def listed(names: Sequence[str]) -> str:
    more = len(names) - MAX_NAMES_SHOWN
    shown = ", ".join(map(quoted, names[:MAX_NAMES_SHOWN]))
    return f"{shown} and {more} more" if more > 0 else shown


class CellError(InputError):
    column: str = ""  # The name is given as `quoted` shows it.


@dataclass(frozen=True)
class Cells:
    source: str
    stored: dict[str, pl.Series]
    place: Place
    usual_decimal_mark: str = "."  # With the other mark, 1,234 may be about 1 or about 1000.

    def _column(self, name: str) -> pl.Series:
        # The quoted name serves messages, and keeps Polars from taking "^a$" for a pattern.
        column = self.stored[name].alias(quoted(name))
        if column.dtype.is_nested():
            raise InputError(
                f"{self.source}: column {column.name} holds {column.dtype}, "
                "where one value in each row is needed."
            )
        return column

    def optional(self, name: str) -> pl.Series:
        """Return the column, with null for each empty cell."""
        column = self._column(name)
        if column.dtype == pl.String:
            return column.str.replace_all("\xa0", " ", literal=True).replace("", None)
        return column.fill_nan(None) if column.dtype.is_float() else column

    def keys(self, name: str) -> pl.Series:
        """Return a column of names or numbers, and refuse an empty cell."""
        column = self.optional(name)
        self.refuse(column.is_null(), name, "is not a name")
        return column

    def is_blank(self, name: str) -> bool:
        """Whether the column has nothing but empty and NaN cells."""
        column = self._column(name).to_physical()

        def blank(part: pl.Series) -> bool:
            return part.cast(pl.String).fill_null("").str.contains("(?i)^(nan|n/?a)?$").all()

        return blank(column.head(number_text.PROBE_CELLS)) and blank(column.unique())

    def numbers(self, names: Sequence[str], times: Collection[str] = ()) -> list[pl.Series]:
        """Return columns of finite numbers, and refuse any other cell. Integers stay integers.

        The columns in `times` lose no digit, so they may be decimals, dates or durations.
        """
        columns = [self._column(name) for name in names]
        columns = [number_text.ungroup_digits(c) if c.dtype == pl.String else c for c in columns]
        decimal_comma = self._uses_decimal_commas([c for c in columns if c.dtype == pl.String])
        numbers = []
        for name, column in zip(names, columns, strict=True):
            dtype, is_time = column.dtype, name in times
            if dtype == pl.String:
                values = number_text.parse_numbers(column, decimal_comma, is_time)
            elif dtype.is_numeric() or (is_time and dtype.is_temporal() and dtype != pl.Date):
                values = column.cast(pl.Float64) if dtype.is_decimal() and not is_time else column
            else:
                raise InputError(
                    f"{self.source}: column {column.name} holds {dtype}, "
                    "not numbers. Convert it, or choose another column."
                )
            if not all_finite(values):
                bad = ~values.is_finite() if values.dtype.is_float() else values.is_null()
                kind = "a time like the first" if values.dtype.is_temporal() else "a finite number"
                self._refuse_first(bad.fill_null(True), column, f"is not {kind}", CORRECT_IT)
            numbers.append(values)
        return numbers

    def explode(self, names: Sequence[str]) -> tuple["Cells", np.ndarray]:
        """Give each item of list columns a row. Also return where each list's items end."""
        lengths = [self.stored[name].list.len().fill_null(0) for name in names]
        for name, own in zip(names, lengths, strict=True):
            if (differs := own != lengths[0]).any():
                both = f"{quoted(name)} and {quoted(names[0])}"
                raise InputError(f"{self.place(differs.arg_true()[0])}: {both} differ in length.")
        ends = np.cumsum(lengths[0].to_numpy(), dtype=np.int64)
        items = {name: self.stored[name].filter(lengths[0] > 0).explode() for name in names}

        def place(item: int) -> str:
            return self.place(int(np.searchsorted(ends, item, side="right")))

        return replace(self, stored=items, place=place), ends

    def refuse(self, bad: pl.Series, name: str, problem: str) -> None:
        """Raise a `CellError` for the first cell that the mask `bad` marks, if there is one."""
        self._refuse_first(bad, self._column(name), problem, CORRECT_IT)

    def _refuse_first(self, bad: pl.Series, column: pl.Series, problem: str, fix: str) -> None:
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
        """Refuse columns that mix the two marks, or whose mark may as well separate thousands."""
        marked = {mark: number_text.find_mark(texts, mark) for mark in ",."}
        if marked[","] and marked["."]:
            (column, commas), (other, points) = marked[","][0], marked["."][0]
            row = commas.arg_true()[0]
            problem = f"has a point, but {quoted(column[row])} ({self.place(row)}) has a comma"
            fix = "Use one decimal mark, and no thousands separators."
            self._refuse_first(points, other, problem, fix)
        mark = "," if self.usual_decimal_mark == "." else "."
        grouped = f"^{number_text.thousands_pattern(mark)}$"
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
