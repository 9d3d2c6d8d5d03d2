"""Naming the modulation of users' own sequences."""

import os
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl

from prisim.api.intervals import checked
from prisim.api.models import open_model
from prisim.api.roughening import looks_clean, relies_on_noise, roughened
from prisim.classifiers.model import Model
from prisim.data.sequences import Sequences

INTERVALS_AT_ONCE = 2**21

ModelPath = str | os.PathLike[str] | None


def classify(sequences: Any, model: ModelPath = None) -> pl.DataFrame:
    """One row per sequence: `modulation`, `confidence`, `intervals`, and `p_…` for each class.

    `sequences` holds intervals in µs: a 2-D array, or a list of 1-D arrays of any lengths.
    `model` is a run, whose best model is taken, or one model's folder. Default: the shipped prinet.
    """
    return classify_rows(sequences, model)[0]


def classify_named(sequences: Mapping[str, Any], model: ModelPath = None) -> pl.DataFrame:
    return classify(sequences, model)


def classify_rows(sequences: Any, model: ModelPath = None) -> tuple[pl.DataFrame, Sequences]:
    """What `classify` returns, and the sequences that it judged: checked, and without pauses."""
    opened = open_model(model)
    rows = checked(sequences, opened.card.lengths[0])
    probabilities = _probabilities(opened, rows)
    names = list(opened.card.classes)
    answers = {
        "modulation": pl.Series(names).gather(probabilities.argmax(axis=1)),
        "confidence": probabilities.max(axis=1),
        "intervals": rows.lengths,
        **{f"p_{name}": probabilities[:, column] for column, name in enumerate(names)},
    }
    return pl.DataFrame(answers), rows


def _probabilities(model: Model, rows: Sequences) -> np.ndarray:
    """The mean over each sequence's windows."""
    totals = np.zeros((len(rows.lengths), len(model.card.classes)))
    for owners, windows in _windows(rows, model.card.lengths[1]):
        if relies_on_noise(model.card):
            owners, windows = _with_noise(owners, windows)
        np.add.at(totals, owners, model.probabilities(windows))
    return totals / totals.sum(axis=1, keepdims=True)


def _windows(rows: Sequences, longest: int) -> Iterator[tuple[np.ndarray, Sequences]]:
    """Batches of windows no longer than those the model learnt from, and the row of each."""
    counts = -(-rows.lengths // longest)
    owners = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
    stops = np.minimum(rows.offsets[owners] + (places + 1) * longest, rows.offsets[owners + 1])
    # The last window reaches back, to be as long as the others.
    starts = np.maximum(rows.offsets[owners], stops - longest)
    step = max(1, INTERVALS_AT_ONCE // longest)
    for first in range(0, len(owners), step):
        batch = slice(first, first + step)
        yield owners[batch], rows.slices(starts[batch], stops[batch])


def _with_noise(owners: np.ndarray, windows: Sequences) -> tuple[np.ndarray, Sequences]:
    views = [
        roughened(window) if looks_clean(window) else [window]
        for window in np.split(windows.pri_us, windows.offsets[1:-1])
    ]
    repeated = np.repeat(owners, [len(each) for each in views])
    return repeated, Sequences.of([view for each in views for view in each])
