"""Pulses and pulse trains from a user's file, in prisim's units and in time order."""

import logging
import os
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.columns import no_unit, open_pulses
from prisim.pulses.fields import PRI, TIME
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.rows import PulseRows, read_rows
from prisim.pulses.times import (
    FINEST_VARIATION,
    arrival_times,
    differences,
    scaled,
    steps_us,
    too_coarse,
)
from prisim.storage.location import Location
from prisim.tables.cells import listed, quoted

__all__ = ["FINEST_VARIATION", "PulseFile", "read_pulse_file", "read_sequences", "too_coarse"]

FINER_TIMES = "Export them again from their source, as float64 from the start or as integers."
SAMPLE_INTERVALS = 10_000


@dataclass(frozen=True)
class PulseFile:
    location: Location
    pulses: pl.DataFrame
    """In time order, as float64: `toa_us`, and any of `rf_mhz`, `pw_us`, `aoa_deg`, `amplitude_db`.

    A column whose unit the file does not give keeps its values, as `rf`, `pw`, `aoa` or
    `amplitude`. Work that does not depend on scale, such as sorting by `rf` and `pw`, can use it.
    """
    file_rows: np.ndarray
    """The file's own row of each pulse, from 0."""
    labels: np.ndarray | None
    """Each pulse's known emitter, in the order of `pulses`: integers, or text."""
    time_step_us: float = 0.0
    """The step between the floats that the file holds its times in: see `too_coarse`."""
    notices: tuple[str, ...] = ()
    """What the reader logged, for a report to repeat."""


class Recording(NamedTuple):
    rows: PulseRows
    pulses: pl.DataFrame
    time_step_us: float


def read_pulse_file(
    path: str | os.PathLike[str] | Location, layout: PulseLayout = BY_NAME
) -> PulseFile:
    """The file's one recording. A file of several is refused, unless `layout` picks one."""
    rows, pulses, step_us = one_recording(read_rows(open_pulses(path, layout)))
    return PulseFile(
        Location.of(path),
        pulses,
        np.arange(len(pulses)) if rows.file_rows is None else rows.file_rows,
        None if rows.labels is None else rows.labels.to_numpy(),
        step_us,
        tuple(rows.table.notices),
    )


def read_sequences(
    path: str | os.PathLike[str] | Location, layout: PulseLayout = BY_NAME
) -> dict[str, np.ndarray]:
    """The intervals (µs, float64) of each recording, in order of first appearance.

    A file of one recording has one entry, under the file's name. One pulse has no intervals.
    """
    chosen = open_pulses(path, layout)._replace(measures=[], label=None)
    return sequences_of(in_time_order(read_rows(chosen)))


def sequences_of(rows: PulseRows) -> dict[str, np.ndarray]:
    """Of rows in time order."""
    sequences = dict(zip(rows.names, intervals(rows), strict=True))
    for (name, pri_us), step_us in zip(sequences.items(), time_steps_us(rows), strict=True):
        if too_coarse(pri_us, step_us):
            which = f", recording {quoted(name)}" if len(sequences) > 1 else ""
            raise InputError(
                f"{rows.table.source}{which}: the file's precision cannot carry the answer. "
                f"Times this large were rounded to steps of {step_us:.3g} µs, which may hide or "
                f"forge a pattern in intervals of {np.median(pri_us[pri_us > 0]):.4g} µs. "
                + FINER_TIMES
            )
    return sequences


def time_factor(rows: PulseRows) -> Fraction:
    if rows.time.factor is None:
        raise InputError(f"{rows.table.source}: {no_unit(rows.time)}")
    return rows.time.factor


def in_time_order(rows: PulseRows) -> PulseRows:
    times = rows.values[rows.time]
    if rows.time.field == PRI or times.is_sorted():
        return rows
    earlier = (times[1:] < times[:-1]).arg_true().to_numpy() + 1
    backwards = np.count_nonzero(~np.isin(earlier, rows.ends))
    if not backwards:
        return rows
    rows.table.notify(f"sorted by time, since {backwards:,} rows were out of order.")
    keys = {"time": times}
    if len(rows.ends) > 1:
        owners = np.repeat(np.arange(len(rows.ends)), np.diff(rows.ends, prepend=0))
        keys = {"recording": pl.Series(owners)} | keys
    order = pl.DataFrame(keys).select(pl.arg_sort_by(list(keys), maintain_order=True))
    return rows.gathered(order.to_series().to_numpy().astype(np.int64))


def intervals(rows: PulseRows) -> list[np.ndarray]:
    """In µs, for each recording of rows in time order."""
    times, factor = rows.values[rows.time], time_factor(rows)
    if rows.time.field == PRI:
        return np.split(scaled(times, factor).to_numpy(writable=True), rows.ends[:-1])
    # Each recording's last difference reaches into the next.
    padded = np.append(differences(times, factor), 0.0)
    return [own[:-1] for own in np.split(padded, rows.ends[:-1])]


def time_steps_us(rows: PulseRows) -> np.ndarray:
    if rows.time.field == PRI:
        return np.zeros(len(rows.ends))
    return steps_us(rows.values[rows.time], rows.ends, time_factor(rows))


def measures(rows: PulseRows) -> dict[str, pl.Series]:
    """All but the times, in prisim's units where theirs are known."""
    converted = {}
    for column, values in rows.values.items():
        if column != rows.time:
            converted[column.read_as] = scaled(values, column.factor or Fraction(1))
            if column.factor is None:
                rows.table.notify(f"{no_unit(column)} Until then it is read as {column.read_as!r}.")
    return converted


def one_recording(rows: PulseRows) -> Recording:
    table, factor = rows.table, time_factor(rows)
    if len(rows.names) > 1:
        raise InputError(
            f"{table.source} holds {len(rows.names):,} recordings: {listed(rows.names)}. Choose "
            "one with --recording. If they share one clock, give --recording-column none."
        )
    rows = in_time_order(rows)
    times = rows.values[rows.time]
    if rows.time.field == PRI:
        toa_us = scaled(times.cast(pl.Float64).cum_sum(), factor)
        table.notify("each row is taken as the pulse at the end of its interval.", logging.INFO)
    else:
        toa_us, from_first = arrival_times(times, factor)
        if from_first:
            table.notify("times are counted from the first pulse.", logging.INFO)
    step_us = float(time_steps_us(rows)[0])
    if too_coarse(np.diff(toa_us.tail(SAMPLE_INTERVALS).to_numpy()), step_us):
        table.notify(
            f"times this large were rounded to steps of {step_us:.3g} µs. That precision may not "
            f"carry the modulation of a PRI under {step_us / (2 * FINEST_VARIATION):,.4g} µs."
        )
    return Recording(rows, pl.DataFrame({TIME.name: toa_us} | measures(rows)), step_us)
