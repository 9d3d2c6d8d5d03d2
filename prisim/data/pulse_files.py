"""Pulse trains from a user's table of arrival times."""

import logging
import os
from dataclasses import dataclass

import numpy as np
import polars as pl

from prisim.data.pulse_layout import BY_NAME, PulseLayout
from prisim.data.storage import Location
from prisim.data.tables import open_table

TIME = "toa_us"
SEQUENCE = "sequence_id"
# The finest patterns that are told apart vary by about this share of the PRI.
FINEST_VARIATION = 1e-3

logger = logging.getLogger("prisim")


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


def too_coarse(pri_us: np.ndarray, time_step_us: float) -> bool:
    """Whether rounding the times to this step may have hidden or forged one emitter's pattern."""
    return bool(time_step_us > 2 * FINEST_VARIATION * np.median(pri_us))


def read_pulse_file(
    path: str | os.PathLike[str] | Location, layout: PulseLayout = BY_NAME
) -> PulseFile:
    """The file's one recording. A file of several is refused, unless `layout` picks one."""
    table = open_table(path, expected=[TIME])
    names = [
        name for name in (TIME, "rf_mhz", "pw_us", "aoa_deg", "amplitude_db") if table.find(name)
    ]
    known = [name for name in ("emitter", "label") if table.find(name)][:1]
    rows = table.read([TIME, *names[1:]], optional=known)
    order = np.argsort(rows[TIME].to_numpy(), kind="stable")
    labels = rows[known[0]].to_numpy()[order] if known else None
    return PulseFile(table.location, rows.select(names).cast(pl.Float64)[order], order, labels)


def read_sequences(
    path: str | os.PathLike[str] | Location, layout: PulseLayout = BY_NAME
) -> dict[str, np.ndarray]:
    """The intervals (µs, float64) between the arrival times in the `toa_us` column.

    There is an entry for each `sequence_id`, in order of first appearance. Without that column
    there is one, under the file's name. A sequence of one pulse has no intervals.
    """
    table = open_table(path, expected=[TIME])
    name = table.location.name
    if table.find(SEQUENCE):
        rows = table.read([TIME], keys=[SEQUENCE])
        groups = rows.group_by(SEQUENCE, maintain_order=True).agg(TIME)
        names = [str(key) for key in groups[SEQUENCE]]
        ends = np.cumsum(groups[TIME].list.len().to_numpy())
        times = _as_array(groups[TIME].explode())
    else:
        times = _as_array(table.read([TIME])[TIME])
        names, ends = [name], np.array([len(times)])

    sequences, unsorted = {}, 0
    for key, toa_us in zip(names, np.split(times, ends[:-1]), strict=True):
        backwards = int(np.count_nonzero(toa_us[1:] < toa_us[:-1]))
        unsorted += backwards
        # Subtracted in the file's own type: float64 cannot hold every integer beyond 2^53.
        sequences[key] = np.diff(np.sort(toa_us) if backwards else toa_us).astype(np.float64)
    if unsorted:
        logger.warning("%s: sorted by time, since %d rows were out of order.", name, unsorted)
    if times.dtype.kind == "f":
        _warn_of_coarse_times(name, times, np.concatenate(list(sequences.values())))
    return sequences


def _as_array(times: pl.Series) -> np.ndarray:
    # Differences of narrow integers could overflow.
    return (times.cast(pl.Int64) if times.dtype.is_signed_integer() else times).to_numpy()


def _warn_of_coarse_times(name: str, times: np.ndarray, pri_us: np.ndarray) -> None:
    step_us = float(np.spacing(np.abs(times).max()))
    if len(pri_us) and step_us > FINEST_VARIATION * np.median(pri_us[:10_000]) > 0:
        logger.warning(
            "%s: times this large are held in steps of %.3g µs, which may look like jitter. "
            "Count them from the start of the recording, or store them as integers.",
            name,
            step_us,
        )
