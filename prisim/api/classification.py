"""Naming the modulation of users' own sequences."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from prisim.api.models import best_model_in
from prisim.api.roughening import learnt_from_noise, looks_clean, roughened
from prisim.classifiers.model import Model
from prisim.data.sequences import Sequences
from prisim.data.storage import Location
from prisim.errors import InputError

# An interval this many times the usual long one is a pause between sweeps, not a PRI.
PAUSE_RATIO = 100
INTERVALS_AT_ONCE = 2**22


def classify(sequences: Any, model: str | os.PathLike[str] | None = None) -> pl.DataFrame:
    """One row per sequence: `modulation`, `confidence`, `intervals`, and `p_…` for each class.

    `sequences` holds intervals in µs: a 2-D array, or a list of 1-D arrays of any lengths.
    `model` is a run, whose best model is taken, or one model's folder.
    """
    if model is None:
        raise InputError("Give model=, a run folder; `prisim demo` or `prisim train` makes one.")
    if isinstance(sequences, str | bytes | Mapping) or not hasattr(sequences, "__len__"):
        raise InputError("sequences must be a 2-D array, or a list of 1-D arrays, of intervals.")
    return classify_named({f"Sequence {i}": row for i, row in enumerate(sequences)}, model)


def classify_named(sequences: Mapping[str, Any], model: str | os.PathLike[str]) -> pl.DataFrame:
    opened = Model.open(best_model_in(Location.of(model)))
    shortest, longest = opened.card.lengths
    rows = [_intervals(name, values, shortest) for name, values in sequences.items()]
    names = list(opened.card.classes)
    totals = np.zeros((len(rows), len(names)))
    for owners, windows in _batches(rows, longest, learnt_from_noise(opened.card.trained_on)):
        np.add.at(totals, owners, opened.probabilities(Sequences.of(windows)))
    probabilities = totals / totals.sum(axis=1, keepdims=True)
    return pl.DataFrame(
        {
            "modulation": pl.Series(names).gather(probabilities.argmax(axis=1)),
            "confidence": probabilities.max(axis=1),
            "intervals": pl.Series(list(map(len, rows)), dtype=pl.Int64),
            **{f"p_{name}": probabilities[:, column] for column, name in enumerate(names)},
        }
    )


def _intervals(name: str, values: Any, shortest: int) -> np.ndarray:
    """The sequence as float32, checked, and without its pauses."""
    try:
        with np.errstate(over="ignore"):
            row = np.asarray(values, dtype=np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} holds something other than numbers.") from None
    if row.ndim != 1:
        raise InputError(f"{name} is not a 1-D array of intervals. Pass one sequence as [pri_us].")
    if len(row):
        low, high = row.min(), row.max()
        if not 0 <= low <= high < np.inf:
            place = np.flatnonzero(~np.isfinite(row) | (row < 0))[0]
            raise InputError(f"{name}: interval {place} is {row[place]}, which is no duration.")
        if high == 0:
            raise InputError(f"{name}: all of its pulses have the same time.")
        if high > PAUSE_RATIO * low and np.count_nonzero(row > high / PAUSE_RATIO) < len(row) / 20:
            row = row[row <= PAUSE_RATIO * np.quantile(row[row > 0], 0.95, method="lower")]
    # Pauses count, or a recording of just the right length would be refused for having one.
    if len(values) < shortest:
        raise InputError(
            f"{name} has {len(values):,} intervals, too few to classify: this model learnt from "
            f"{shortest:,} or more. Record for longer, or train on scenario `field`."
        )
    return row


def _batches(
    rows: list[np.ndarray], longest: int, roughen: bool
) -> Iterator[tuple[list[int], list[np.ndarray]]]:
    """Windows no longer than those the model learnt from, and the row that each came from."""
    owners: list[int] = []
    windows: list[np.ndarray] = []
    for owner, row in enumerate(rows):
        for start in range(0, len(row), longest):
            # The last window reaches back, to be as long as the others.
            start = max(0, min(start, len(row) - longest))
            window = row[start : start + longest]
            views = roughened(window) if roughen and looks_clean(window) else [window]
            owners += [owner] * len(views)
            windows += views
            if len(windows) * longest >= INTERVALS_AT_ONCE:
                yield owners, windows
                owners, windows = [], []
    if windows:
        yield owners, windows
