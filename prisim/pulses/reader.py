"""The one reader: from a path or a frame to recordings, whichever command or function asks."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from prisim.pulses.columns import Column, Header
from prisim.pulses.fields import MEASURES, Field
from prisim.pulses.grouping import group_by_recording, select_recording, sort_by_time
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.recording import Recording, Recordings
from prisim.pulses.sequences import UNKNOWN
from prisim.pulses.times import FINEST_VARIATION, is_too_coarse
from prisim.pulses.values import read_values

# The latest times are the coarsest, so this many of them show whether precision is in doubt.
LATEST_PULSES = 10_000


def read_recording(source: Any, layout: PulseLayout = BY_NAME) -> Recording:
    """The source's one recording. Several are refused, unless `layout` picks one."""
    recording = read_recordings(source, layout).require_one()
    note_precision(recording)
    return recording


def read_recordings(
    source: Any,
    layout: PulseLayout = BY_NAME,
    measures: Sequence[Field] = MEASURES,
    *,
    labelled: bool = True,
) -> Recordings:
    """The times, and such `measures` and labels as there are. Other columns are not checked."""
    header = Header(source, layout)
    label = header.find_label() if labelled else None
    recordings = read_columns(header, header.require_time(), header.find_all(measures), label)
    recordings.require_times()
    note_missing_units(recordings)
    return recordings


def read_columns(
    header: Header,
    time: Column | None,
    measures: list[Column],
    label: str | None,
    keys: list[str] | None = None,
    class_key: str | None = None,
) -> Recordings:
    """Check every cell, split the rows by the `keys` of recordings, and sort each one by time."""
    keys = header.find_recording_keys() if keys is None else keys
    rows, ids = read_values(header, time, measures, label, keys)
    if ids is not None and class_key:
        # `cst` and `CST` are one class, under the name that our own models use.
        classes = ids[class_key].cast(pl.String).str.strip_chars().str.to_uppercase()
        ids = ids.with_columns(classes.replace(UNKNOWN.upper(), UNKNOWN))
    recordings = group_by_recording(rows, ids)
    if header.layout.recording is not None:
        recordings = select_recording(recordings, header.layout.recording)
        if time and time.name in header.table.list_columns:
            # The pulses of a list have no rows of their own.
            recordings = replace(recordings, source_rows=None)
    return sort_by_time(recordings)


def note_missing_units(recordings: Recordings) -> None:
    for column in recordings.stored:
        if column != recordings.time and column.factor is None:
            recordings.table.notify(
                f"{column.ask_for_unit()} Until then it is read as {column.read_as!r}."
            )


def note_precision(recording: Recording) -> None:
    step_us, toa_us = recording.time_step_us, recording.pulses["toa_us"]
    if is_too_coarse(np.diff(toa_us.tail(LATEST_PULSES).to_numpy()), step_us):
        recording.among.table.notify(
            f"times this large were rounded to steps of {step_us:.3g} µs. That precision may not "
            f"carry the modulation of a PRI under {step_us / (2 * FINEST_VARIATION):,.4g} µs."
        )
