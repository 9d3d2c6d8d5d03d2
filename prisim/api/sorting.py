"""Separating the interleaved emitters of a recording."""

import math
import os
from typing import Any

import numpy as np
import polars as pl

from prisim.emitters.sorting.labels import emitter_labels
from prisim.errors import InputError

TIME = "toa_us"
# Each measurement's column with its unit, and without.
MEASUREMENTS = {"rf": ("rf_mhz", "rf"), "pw": ("pw_us", "pw"), "aoa": ("aoa_deg", "aoa")}
FAINT_SHARE = 0.05
LARGEST = 1e100  # leaves room for squares and products


def sort_pulses(pulses: Any) -> np.ndarray:
    """An emitter for each row of a frame such as `read_pulses` gives: 0 is the busiest, -1 a stray.

    It uses whichever of `rf_mhz`, `pw_us` and `aoa_deg` (or `rf`, `pw` and `aoa`, in any unit) the
    frame has, and `toa_us` to tell a hopping emitter from several. With `toa_us` alone, all rows
    are one emitter. Rows may come in any order. An Arrow table or a dict of arrays will do too.
    """
    frame = _as_frame(pulses)
    names = sorted_by(frame)
    if not names and TIME not in frame.columns:
        raise InputError(
            f"The pulses have none of the columns {TIME}, rf_mhz, pw_us and aoa_deg. "
            "Rename theirs, or read the file with prisim.read_pulses."
        )
    columns = {kind: _numbers(frame[name]) for kind, name in names.items()}
    if names.get("aoa") == "aoa" and len(frame):
        columns["aoa"] = _as_degrees(columns["aoa"])
    toa_us = _numbers(frame[TIME]) if TIME in frame.columns else None
    if toa_us is None or (toa_us[1:] >= toa_us[:-1]).all():
        return emitter_labels(columns, toa_us, len(frame))
    order, labels = np.argsort(toa_us), np.empty(len(frame), np.int32)
    in_order = {kind: values[order] for kind, values in columns.items()}
    labels[order] = emitter_labels(in_order, toa_us[order], len(frame))
    return labels


def count_emitters(pulses: pl.DataFrame) -> int:
    """Without faint ones, which pass for the spurious pulses of the others."""
    labels = sort_pulses(pulses)
    return int(np.count_nonzero(np.bincount(labels + 1)[1:] >= FAINT_SHARE * len(labels)))


def sorted_by(pulses: pl.DataFrame) -> dict[str, str]:
    """The column that holds each of rf, pw and aoa, for those that the frame has."""
    return {
        kind: name
        for kind, names in MEASUREMENTS.items()
        for name in reversed(names)
        if name in pulses.columns
    }


def _as_frame(pulses: Any) -> pl.DataFrame:
    if isinstance(pulses, str | os.PathLike):
        raise InputError("pulses must be a frame: read the file with prisim.read_pulses first.")
    try:
        return pulses.collect() if isinstance(pulses, pl.LazyFrame) else pl.DataFrame(pulses)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"pulses must be a frame, as prisim.read_pulses gives: {error}") from None


def _numbers(column: pl.Series) -> np.ndarray:
    if not column.dtype.is_numeric():
        raise InputError(f"Column {column.name} holds {column.dtype}, where numbers are needed.")
    values = column.cast(pl.Float64).to_numpy()
    for row in np.flatnonzero(~(np.abs(values) < LARGEST))[:1]:
        raise InputError(
            f"Column {column.name}, row {row} (counting from 0), is {column[int(row)]}. "
            "Fill or remove the row, or drop the column."
        )
    return values


def _as_degrees(angles: np.ndarray) -> np.ndarray:
    """The unit matters only for where the circle closes: take the least turn that holds them."""
    span = np.ptp(angles)
    if (
        span <= math.tau + 0.01
        and -math.pi - 0.01 <= angles.min() <= angles.max() < math.tau + 0.01
    ):
        return np.asarray(np.degrees(angles))
    return angles if span <= 720 else angles * (360 / span)
