"""The cells of a pulse table's columns, as checked numbers, labels and keys."""

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.columns import Column, Header
from prisim.pulses.fields import MEASURES, PRI, TIME
from prisim.pulses.recording import NO_LABEL, Recordings
from prisim.tables.cells import CellError, Cells, quoted
from prisim.tables.table import Table

# Beyond these, a difference or a change of unit could overflow.
LARGEST_INTEGER, LARGEST_FLOAT = 2.0**62, 1e30
# Enough rows to tell rising times from a constant PRI, whose values only repeat.
RISING_ROWS = 1000


def read_values(
    header: Header, time: Column | None, measures: list[Column], label: str | None, keys: list[str]
) -> tuple[Recordings, pl.DataFrame | None]:
    """The rows in the table's own order, and each one's `keys`.

    They are one recording so far; or, if each row holds lists of pulses, one for each row.
    """
    table, columns = header.table, [time, *measures] if time else list(measures)
    numbers, labels = [column.name for column in columns], [] if label is None else [label]
    durations = [column.name for column in columns if column.field.unit == TIME.unit]
    cells = table.cells([*numbers, *labels, *keys], numbers, durations)
    key_cells = pl.DataFrame({name: _narrow_to_integers(cells.keys(name)) for name in keys})
    ends = None
    if time and time.name in table.list_columns:
        cells, ends = _explode(table, cells, [*numbers, *labels])
    for column in measures:
        if cells.is_blank(column.name):
            table.notify(f"column {quoted(column.name)} is empty, and is left out.")
            columns.remove(column)
    if not columns:
        raise InputError(f"{table.source} has no values in the columns that are needed.")
    stored = _parse_numbers(cells, columns, durations)
    # Its type may have given the first column its unit.
    first, values = next(iter(stored.items()))
    if time and time.field == PRI:
        cells.refuse(values < 0, time.name, "is a negative interval")
    if time and header.time_is_assumed:
        _require_rising(table, values)
    recordings = Recordings(
        table,
        time and first,
        stored,
        None if label is None else _parse_labels(table, cells.optional(label)),
        names=[table.name] if ends is None else list(map(str, range(len(ends)))),
        ends=np.array([len(values)]) if ends is None else ends,
    )
    return recordings, key_cells if keys else None


def _explode(table: Table, cells: Cells, names: list[str]) -> tuple[Cells, np.ndarray]:
    for name in names:
        if name not in table.list_columns:
            raise InputError(f"{table.source}: {quoted(name)} must hold a list in each row.")
    cells, ends = cells.explode(names)
    if not ends[-1]:
        raise InputError(f"{table.source}: every list of {quoted(names[0])} is empty.")
    return cells, ends


def _parse_numbers(
    cells: Cells, columns: list[Column], durations: list[str]
) -> dict[Column, pl.Series]:
    try:
        parsed = cells.numbers([column.name for column in columns], durations)
    except CellError as error:
        for column in columns:
            if quoted(column.name) == error.column and column.field in MEASURES:
                raise InputError(f"{error} Or give --{column.field.key}-column none.") from None
        raise
    stored = {}
    for column, values in zip(columns, parsed, strict=True):
        if values.dtype.is_temporal():
            unit = getattr(values.dtype, "time_unit", "ns")
            column, values = column._replace(unit=unit, unit_from="type"), values.to_physical()
        if column.field in (TIME, PRI) or (column.factor or 1) > 1:
            _refuse_huge(cells, column, values)
        stored[column] = values
    return stored


def _refuse_huge(cells: Cells, column: Column, values: pl.Series) -> None:
    low, high = (float(str(edge)) for edge in (values.min(), values.max()))
    wraps = values.dtype.is_signed_integer() and high - low >= 2 * LARGEST_INTEGER
    limit = np.nextafter(LARGEST_INTEGER, 0) if wraps else LARGEST_FLOAT
    if max(-low, high) > limit:
        cells.refuse(values.cast(pl.Float64).abs() > limit, column.name, "is too large")


def _require_rising(table: Table, times: pl.Series) -> None:
    start = times.head(RISING_ROWS)
    if not times.is_sorted() or 2 * start.n_unique() <= len(start):
        raise InputError(
            f"{table.source} has one column, which does not rise as arrival times do. "
            "Give --pri-column 1 if it holds intervals, or else --time-column 1."
        )


def _narrow_to_integers(values: pl.Series) -> pl.Series:
    """MATLAB and pandas hold ids as floats."""
    if values.dtype.is_float():
        whole = values.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(values).all() else values
    return values


def _parse_labels(table: Table, cells: pl.Series) -> pl.Series | None:
    """Integers if all are, else text."""
    if cells.null_count() == len(cells):
        return None
    labels = _narrow_to_integers(cells)
    if not labels.dtype.is_integer():
        labels = labels.cast(pl.String)
        # "01" is a name, not the number 1.
        if labels.drop_nulls().unique().str.contains(r"^(0|-?[1-9]\d{0,14})(\.0+)?$").all():
            labels = labels.cast(pl.Float64).cast(pl.Int64)
    if labels.has_nulls():
        table.notify(
            f"{labels.null_count():,} pulses have no label. They are not scored, "
            f"and `read_pulses` gives them {NO_LABEL}."
        )
    return labels
