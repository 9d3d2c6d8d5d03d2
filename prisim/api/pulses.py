"""A user's pulses as a frame."""

from typing import Any

import polars as pl

from prisim.pulses.layout import NO_COLUMN, PulseLayout
from prisim.pulses.reader import read_recording
from prisim.pulses.recording import NO_LABEL


def read_pulses(
    path: Any, *, time_unit: str | None = None, **layout: str | int | None
) -> pl.DataFrame:
    """`toa_us`, and any of `rf_mhz`, `pw_us`, `aoa_deg`, `amplitude_db`: float64, in time order.

    `path` is delimited text, Parquet (a file or a folder), HDF5, .npy, .npz or .mat; or a frame.
    Columns are found by name. Units come from the file or from keywords, and are never guessed:
    times without one are refused, and other fields keep their values, as `rf`, `pw`, `aoa` or
    `amplitude`.

    The keywords are the commands' options: `time_column`, `pri_column`, `rf_column`, `rf_unit` and
    so on, `recording_column`, `recording` and `group`. `label_column` adds a column `emitter`.
    """
    keywords = {"label_column": NO_COLUMN, "time_unit": time_unit} | layout
    recording = read_recording(path, PulseLayout.from_keywords(keywords))
    if (labels := recording.labels) is None:
        return recording.pulses
    if labels.dtype.is_integer():
        labels = labels.cast(pl.Int64, strict=False)
    no_label = pl.lit(NO_LABEL).cast(labels.dtype)
    return recording.pulses.with_columns(emitter=pl.lit(labels).fill_null(no_label))
