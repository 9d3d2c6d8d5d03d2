"""What the reader gives to every consumer: recordings of pulses, in time order."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses import times
from prisim.pulses.columns import Column
from prisim.pulses.fields import PRI, TIME
from prisim.tables.cells import listed, quoted
from prisim.tables.table import Table

NO_LABEL = -1


@dataclass(frozen=True)
class Recordings:
    """All the recordings of a file or a frame, end to end, so that each conversion is made once."""

    table: Table
    time: Column | None
    """Arrival times or intervals; None where the consumer can do without."""
    stored: dict[Column, pl.Series]
    """Checked numbers, in the source's own units and types."""
    labels: pl.Series | None
    """Each pulse's known emitter: integers or text, and null where the cell is empty."""
    names: list[str]
    ends: np.ndarray
    """Recording `names[i]` ends before row `ends[i]`."""
    keys: pl.DataFrame | None = None
    """A row for each recording, with its cells of the columns that tell recordings apart."""
    source_rows: np.ndarray | None = None
    """Each pulse's row in the source, from 0, if the pulses were sorted or selected."""

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator["Recording"]:
        return (Recording(self, index) for index in range(len(self)))

    def require_one(self) -> "Recording":
        if len(self) > 1:
            raise InputError(
                f"{self.table.source} holds {len(self):,} recordings: {listed(self.names)}. Choose "
                "one with --recording. If they share one clock, give --recording-column none."
            )
        return Recording(self, 0)

    def gather(self, rows: np.ndarray) -> "Recordings":
        return replace(
            self,
            stored={column: values.gather(rows) for column, values in self.stored.items()},
            labels=None if self.labels is None else self.labels.gather(rows),
            source_rows=rows if self.source_rows is None else self.source_rows[rows],
        )

    def require_times(self) -> tuple[pl.Series, Fraction]:
        """The times or intervals as they are stored, and the factor that gives µs."""
        assert self.time is not None
        if self.time.factor is None:
            raise InputError(f"{self.table.source}: {self.time.ask_for_unit()}")
        return self.stored[self.time], self.time.factor

    @property
    def holds_intervals(self) -> bool:
        return self.time is not None and self.time.field == PRI

    @cached_property
    def measures(self) -> dict[str, pl.Series]:
        """All but the times, as float64 in prisim's units where theirs are known."""
        return {
            column.read_as: times.scale(values, column.factor or Fraction(1))
            for column, values in self.stored.items()
            if column != self.time
        }

    @cached_property
    def intervals_us(self) -> np.ndarray:
        """As they are stored, or from each pulse to the next, whichever recording that is in."""
        values, factor = self.require_times()
        if not self.holds_intervals:
            return times.subtract_neighbours(values, factor)
        # Training sets hold billions of float32 intervals, which would gain nothing from widening.
        as_stored = factor == 1 and values.dtype == pl.Float32
        return (values if as_stored else times.scale(values, factor)).to_numpy()

    @cached_property
    def time_steps_us(self) -> np.ndarray:
        """For each recording, the step between the floats that hold its times, or 0."""
        if self.holds_intervals:
            return np.zeros(len(self))
        return times.find_float_steps_us(*self.require_times(), self.ends)


@dataclass(frozen=True)
class Recording:
    """The pulses of one receiver on one clock."""

    among: Recordings
    index: int

    def __str__(self) -> str:
        """What messages call it."""
        source = self.among.table.source
        return f"{source}, recording {quoted(self.name)}" if len(self.among) > 1 else source

    def __len__(self) -> int:
        return self._rows.stop - self._rows.start

    @property
    def name(self) -> str:
        """Its id; or, if the source has none, the file's name."""
        return self.among.names[self.index]

    @property
    def _rows(self) -> slice:
        ends = self.among.ends
        return slice(int(ends[self.index - 1]) if self.index else 0, int(ends[self.index]))

    @cached_property
    def pulses(self) -> pl.DataFrame:
        """As float64: `toa_us`, and any of `rf_mhz`, `pw_us`, `aoa_deg` and `amplitude_db`.

        A field of no known unit keeps its values, as `rf`, `pw`, `aoa` or `amplitude`.
        """
        if not len(self):
            raise InputError(f"{self} is empty.")
        columns = {TIME.name: self._arrival_times()} if self.among.time else {}
        measures = {name: values[self._rows] for name, values in self.among.measures.items()}
        return pl.DataFrame(columns | measures)

    @property
    def pri_us(self) -> np.ndarray:
        """The intervals, subtracted before the times are rounded to floats."""
        rows = self._rows
        count = len(self) if self.among.holds_intervals else max(len(self) - 1, 0)
        return self.among.intervals_us[rows.start : rows.start + count]

    @property
    def labels(self) -> pl.Series | None:
        return None if self.among.labels is None else self.among.labels[self._rows]

    @property
    def source_rows(self) -> np.ndarray:
        """Each pulse's row in the file or frame, from 0."""
        rows, moved = self._rows, self.among.source_rows
        return np.arange(rows.start, rows.stop) if moved is None else moved[rows]

    @property
    def time_step_us(self) -> float:
        return float(self.among.time_steps_us[self.index])

    def require_precision(self, pri_us: np.ndarray) -> np.ndarray:
        """Hand on one emitter's intervals, unless rounded times may have forged their pattern."""
        if times.is_too_coarse(pri_us, self.time_step_us):
            raise InputError(
                f"{self}: the file's precision cannot carry the answer. Times this large were "
                f"rounded to steps of {self.time_step_us:.3g} µs, which may hide or forge a "
                f"pattern in intervals of {np.median(pri_us[pri_us > 0]):.4g} µs. Export them "
                "again from their source, as float64 from the start or as integers."
            )
        return pri_us

    def _arrival_times(self) -> pl.Series:
        (values, factor), notify = self.among.require_times(), self.among.table.notify
        if self.among.holds_intervals:
            notify("each row is taken as the pulse at the end of its interval.", logging.INFO)
            return times.scale(values[self._rows].cast(pl.Float64).cum_sum(), factor)
        toa_us, from_first = times.convert_arrival_times(values[self._rows], factor)
        if from_first:
            notify("times are counted from the first pulse.", logging.INFO)
        return toa_us
