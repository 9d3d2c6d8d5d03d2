"""The checked values of a pulse file's columns, recording by recording."""

from typing import NamedTuple

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.columns import Column, PulseColumns, no_time_column
from prisim.pulses.fields import PRI, TIME
from prisim.tables.cells import CellError, Cells, listed, quoted
from prisim.tables.table import Table

NO_LABEL = -1
# Beyond these, a difference or a change of unit could overflow.
LARGEST_INTEGER, LARGEST_FLOAT = 2.0**62, 1e30


class PulseRows(NamedTuple):
    table: Table
    time: Column
    values: dict[Column, pl.Series]
    """In the file's own units and types. Each recording's rows adjoin, in the file's order."""
    labels: pl.Series | None
    names: list[str]
    ends: np.ndarray
    """Recording `names[i]` ends before row `ends[i]`."""
    file_rows: np.ndarray | None = None
    """Where they are not 0, 1, 2, ..."""

    def gathered(self, rows: np.ndarray) -> "PulseRows":
        return self._replace(
            values={column: values.gather(rows) for column, values in self.values.items()},
            labels=None if self.labels is None else self.labels.gather(rows),
            file_rows=rows if self.file_rows is None else self.file_rows[rows],
        )


def read_rows(chosen: PulseColumns) -> PulseRows:
    table, time = chosen.table, chosen.time
    if time is None:
        raise no_time_column(table)
    columns, label = [time, *chosen.measures], [chosen.label] if chosen.label else []
    names = [column.name for column in columns]
    times = [column.name for column in columns if column.field.unit == time.field.unit]
    cells = table.cells([*names, *label, *chosen.recording], names, times)
    keys = _recording_keys(cells, chosen.recording)
    ends = None
    if time.name in table.list_columns:
        for name in {*names, *label} - {*table.list_columns}:
            raise InputError(f"{table.source}: {quoted(name)} must hold a list in each row.")
        cells, ends = cells.exploded([*names, *label])
        if not ends[-1]:
            raise InputError(f"{table.source}: every list of {quoted(time.name)} is empty.")
    for column in chosen.measures:
        if cells.is_blank(column.name):
            table.notify(f"column {quoted(column.name)} is empty, and is left out.")
            columns.remove(column)
    values = _values(cells, columns, times)
    time = next(iter(values))
    if time.field == PRI:
        cells.refuse(values[time] < 0, time.name, "is a negative interval")
    if chosen.time_is_assumed:
        _check_rising(table, values[time])
    labels = _labels(table, cells.optional(label[0])) if label else None
    rows = PulseRows(table, time, values, labels, [table.name], np.array([len(values[time])]))
    if ends is not None:
        named = keys is not None and keys.n_unique() == len(keys)
        ids = keys if keys is not None and named else range(len(ends))
        rows = rows._replace(names=list(map(str, ids)), ends=ends)
    elif keys is not None:
        rows = _by_recording(rows, keys)
    wanted = chosen.layout.recording
    return rows if wanted is None else _only(rows, wanted)


def _values(cells: Cells, columns: list[Column], times: list[str]) -> dict[Column, pl.Series]:
    try:
        parsed = cells.numbers([column.name for column in columns], times)
    except CellError as error:
        for column in columns[1:]:
            if quoted(column.name) == error.column:
                raise InputError(f"{error} Or give --{column.field.key}-column none.") from None
        raise
    values = {}
    for column, series in zip(columns, parsed, strict=True):
        if series.dtype.is_temporal():
            unit = getattr(series.dtype, "time_unit", "ns")
            column, series = column._replace(unit=unit, unit_from="type"), series.to_physical()
        if column.field in (TIME, PRI) or (column.factor or 1) > 1:
            _check_size(cells, column, series)
        values[column] = series
    return values


def _check_size(cells: Cells, column: Column, values: pl.Series) -> None:
    low, high = (float(str(edge)) for edge in (values.min(), values.max()))
    wraps = values.dtype.is_signed_integer() and high - low >= 2 * LARGEST_INTEGER
    limit = LARGEST_INTEGER if wraps else LARGEST_FLOAT
    if max(-low, high) >= limit:
        cells.refuse(values.cast(pl.Float64).abs() >= limit, column.name, "is too large")


def _check_rising(table: Table, times: pl.Series) -> None:
    start = times.head(1000)
    if not times.is_sorted() or 2 * start.n_unique() <= len(start):
        raise InputError(
            f"{table.source} has one column, which does not rise as arrival times do. "
            "Give --pri-column 1 if it holds intervals, or else --time-column 1."
        )


def _whole_if_all(values: pl.Series) -> pl.Series:
    """MATLAB and pandas hold ids as floats."""
    if values.dtype.is_float():
        whole = values.cast(pl.Int64, strict=False)
        return whole if whole.eq_missing(values).all() else values
    return values


def _labels(table: Table, cells: pl.Series) -> pl.Series | None:
    if cells.null_count() == len(cells):
        return None
    labels = _whole_if_all(cells)
    if not labels.dtype.is_integer():
        labels = labels.cast(pl.String)
        # "01" is a name.
        if labels.drop_nulls().unique().str.contains(r"^(0|-?[1-9]\d{0,14})(\.0+)?$").all():
            labels = labels.cast(pl.Float64)
    if labels.dtype.is_numeric():
        labels = labels.cast(pl.Int64, strict=False)
    if labels.has_nulls():
        table.notify(f"{labels.null_count():,} pulses have no label, and are given {NO_LABEL}.")
    return labels.fill_null(str(NO_LABEL) if labels.dtype == pl.String else NO_LABEL)


def _recording_keys(cells: Cells, names: list[str]) -> pl.Series | None:
    if not names:
        return None
    keys = pl.DataFrame({str(i): _whole_if_all(cells.keys(name)) for i, name in enumerate(names)})
    # Sequences may be numbered afresh in each recording.
    if len(names) > 1 and keys.n_unique() > keys["0"].n_unique():
        return keys.select(pl.concat_str(keys.columns[::-1], separator="/")).to_series()
    return keys["0"]


def _by_recording(rows: PulseRows, keys: pl.Series) -> PulseRows:
    runs = keys.rle().struct.unnest()
    names, lengths = runs["value"], runs["len"]
    if names.n_unique() < len(names):
        groups = keys.to_frame("key").with_row_index().group_by("key", maintain_order=True).all()
        names, lengths = groups["key"], groups["index"].list.len()
        rows = rows.gathered(groups["index"].explode().to_numpy().astype(np.int64))
    ends = np.cumsum(lengths.to_numpy(), dtype=np.int64)
    return rows._replace(names=list(map(str, names)), ends=ends)


def _only(rows: PulseRows, name: str) -> PulseRows:
    if name not in rows.names:
        raise InputError(
            f"{rows.table.source} has no recording {quoted(name)}; it has {listed(rows.names)}."
        )
    index = rows.names.index(name)
    own = np.arange(rows.ends[index - 1] if index else 0, rows.ends[index])
    if not len(own):
        raise InputError(f"{rows.table.source}: recording {quoted(name)} is empty.")
    only = rows.gathered(own)._replace(names=[name], ends=np.array([len(own)]))
    # The pulses of a list have no rows of their own.
    return only._replace(file_rows=None) if rows.time.name in rows.table.list_columns else only
