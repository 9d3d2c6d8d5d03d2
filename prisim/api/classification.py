"""The modulation of users' own sequences."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from prisim.classifiers.model import Model
from prisim.classifiers.roughening import relies_on_noise, with_noise
from prisim.estimation.interleaving import interleaved
from prisim.pulses.intervals import checked
from prisim.pulses.sequences import Sequences
from prisim.runs.model_lookup import open_model

INTERVALS_AT_ONCE = 2**21
SLOW = ("DS", "SLU", "SLD", "WOB")  # what can look constant for a whole window
STEADY = ("CST", "STG", "DS")  # what interleaved trains with round PRIs can look like
SURE = 0.9

ModelPath = str | os.PathLike[str] | None


def classify(sequences: Any, model: ModelPath = None) -> pl.DataFrame:
    """One row per sequence: `modulation`, `confidence`, `intervals`, and `p_…` for each class.

    `sequences` holds intervals in µs: a 2-D array, or a list of 1-D arrays of any lengths.
    `model` is a run, whose best model is taken, or one model's folder. Default: the shipped prinet.
    """
    return classify_rows(sequences, model)[0]


def classify_rows(sequences: Any, model: ModelPath = None) -> tuple[pl.DataFrame, Sequences]:
    """What `classify` returns, and the sequences that it judged: checked, and without pauses."""
    opened = open_model(model)
    rows = checked(sequences, opened.card.lengths[0])
    probabilities = _mean_over_windows(opened, rows)
    _look_for_slow_patterns(opened, rows, probabilities)
    names = list(opened.card.classes)
    _look_for_steady_trains(names, rows, probabilities)
    answers = {
        "modulation": pl.Series(names).gather(probabilities.argmax(axis=1)),
        "confidence": probabilities.max(axis=1),
        "intervals": rows.lengths,
        **{f"p_{name}": probabilities[:, column] for column, name in enumerate(names)},
    }
    return pl.DataFrame(answers), rows


def _mean_over_windows(model: Model, rows: Sequences) -> np.ndarray:
    totals = np.zeros((len(rows.lengths), len(model.card.classes)))
    roughen = relies_on_noise(model.card)
    for owners, windows in _windows(rows, model.card.lengths[1]):
        if roughen:
            owners, windows = with_noise(owners, windows)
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


def _look_for_slow_patterns(model: Model, rows: Sequences, probabilities: np.ndarray) -> None:
    """A long sequence, thinned to one window, may show a pattern that none of its windows does."""
    slow, longest = np.isin(list(model.card.classes), SLOW), model.card.lengths[1]

    def surely_slow(odds: np.ndarray) -> np.ndarray:
        return odds.max(axis=1, where=slow, initial=0) > SURE

    for row in np.flatnonzero((rows.lengths > longest) & ~surely_slow(probabilities)):
        pri_us = rows.pri_us[rows.offsets[row] : rows.offsets[row + 1]]
        # At random, since an even stride could fall in step with a pattern.
        kept = np.random.default_rng(0).choice(len(pri_us), longest, replace=False)
        thinned = pri_us[np.sort(kept)]
        if _changes_slowly(thinned):
            overall = _mean_over_windows(model, Sequences.of([thinned]))
            probabilities[row] = np.where(surely_slow(overall), overall[0], probabilities[row])


def _look_for_steady_trains(names: list[str], rows: Sequences, probabilities: np.ndarray) -> None:
    if "unknown" in names:
        suspects = np.flatnonzero(np.isin(names, STEADY)[probabilities.argmax(axis=1)])
        probabilities[suspects[interleaved(*rows, suspects)]] = np.array(names) == "unknown"


def _changes_slowly(pri_us: np.ndarray) -> bool:
    """Whether the usual interval of some stretch is 1% off another's."""
    medians = np.median(pri_us[: len(pri_us) // 16 * 16].reshape(16, -1), axis=1)
    return bool(medians.max() > 1.01 * medians.min())
