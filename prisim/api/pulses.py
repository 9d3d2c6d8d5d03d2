"""A user's pulse file as a frame."""

import os
from dataclasses import fields

import polars as pl

from prisim.errors import unknown_name
from prisim.pulses.columns import open_pulses
from prisim.pulses.layout import NO_COLUMN, PulseLayout
from prisim.pulses.reader import one_recording
from prisim.pulses.rows import read_rows


def read_pulses(
    path: str | os.PathLike[str], *, time_unit: str | None = None, **layout: str | int | None
) -> pl.DataFrame:
    """`toa_us`, and any of `rf_mhz`, `pw_us`, `aoa_deg`, `amplitude_db`: float64, in time order.

    `path` is delimited text, Parquet (a file or a folder), HDF5, .npy, .npz or .mat. Columns are
    found by name. Units come from the file or from keywords, and are never guessed: times without
    one are refused, and other fields keep their values, as `rf`, `pw`, `aoa` or `amplitude`.

    The keywords are the commands' options: `time_column`, `pri_column`, `rf_column`, `rf_unit` and
    so on, `recording_column`, `recording` and `group`. `label_column` adds a column `emitter`.
    """
    known = [field.name for field in fields(PulseLayout)]
    for name in layout.keys() - known:
        raise unknown_name("keyword", name, known)
    asked = {"label_column": NO_COLUMN, "time_unit": time_unit} | layout
    given = PulseLayout(**{name: str(value) for name, value in asked.items() if value is not None})
    rows, pulses, _ = one_recording(read_rows(open_pulses(path, given)))
    return pulses if rows.labels is None else pulses.with_columns(emitter=rows.labels)
