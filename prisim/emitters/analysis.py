"""A recording's emitters: their pulses, modulations and parameters."""

from typing import NamedTuple

import numpy as np
import polars as pl

from prisim.classifiers.inference import estimate_sequences
from prisim.classifiers.model import Model
from prisim.emitters.sorting.deinterleave import deinterleave
from prisim.emitters.sorting.labels import group_rows
from prisim.emitters.sorting.measurements import measure_emitter
from prisim.pulses.recording import Recording
from prisim.pulses.sequences import UNKNOWN
from prisim.pulses.times import is_too_coarse


class Analysis(NamedTuple):
    labels: np.ndarray
    """Each pulse's emitter, in time order; -1 for a stray."""
    emitters: pl.DataFrame
    """A row for each. One that could not be classified is `unknown`, and its `note` says why."""
    pri_us: dict[int, np.ndarray]
    """The intervals of those that were classified, as `estimate` judged them."""


def analyze(recording: Recording, model: Model) -> Analysis:
    fewest = model.card.lengths[0]
    labels = deinterleave(recording.pulses)
    # Among an emitter's parameters, a bare `amplitude` is a wobble's.
    pulses = recording.pulses.rename({"amplitude": "received_amplitude"}, strict=False)
    columns = {column.name: column.to_numpy() for column in pulses}
    members = group_rows(labels, int(labels.max()) + 1)
    intervals = [np.diff(columns["toa_us"][rows]) for rows in members]
    notes = [_find_obstacle(pri_us, fewest, recording.time_step_us) for pri_us in intervals]
    judged = [emitter for emitter, note in enumerate(notes) if note is None]
    estimates, rows = estimate_sequences(model, [intervals[emitter] for emitter in judged])

    emitters = (
        pl.DataFrame(
            {"pulses": list(map(len, members)), "note": notes},
            {"pulses": pl.Int64, "note": pl.String},
        )
        .select(pl.int_range(pl.len()).alias("emitter"), pl.all())
        .hstack(pl.DataFrame([measure_emitter(columns, each) for each in members]))
        .join(
            estimates.select(pl.exclude("^p_.*$", "intervals")).with_columns(
                emitter=pl.Series(judged, dtype=pl.Int64)
            ),
            "emitter",
            how="left",
            maintain_order="left",
        )
        .with_columns(pl.col("modulation").fill_null(UNKNOWN))
    )
    first = ["emitter", "pulses", "modulation", "confidence"]
    pri_us = dict(zip(judged, np.split(rows.pri_us, rows.offsets[1:-1]), strict=False))
    return Analysis(labels, emitters.select(*first, pl.exclude(*first, "note"), "note"), pri_us)


def _find_obstacle(pri_us: np.ndarray, fewest: int, time_step_us: float) -> str | None:
    """Why no modulation can be named."""
    if len(pri_us) < fewest:
        return f"Too few pulses to classify: {fewest + 1:,} are needed."
    if is_too_coarse(pri_us, time_step_us):
        return (
            f"The file holds times in steps of {time_step_us:.3g} µs: "
            "its precision cannot carry the answer."
        )
    if np.count_nonzero(pri_us) < fewest:
        return "Too few of its pulses have times of their own."
    return None
