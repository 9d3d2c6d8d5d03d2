"""A model's answers for users' own sequences, of any length."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from prisim.classifiers.model import Model
from prisim.classifiers.roughening import relies_on_noise, with_noise
from prisim.estimation.interleaving import find_interleaved
from prisim.pulses.intervals import check_sequences
from prisim.pulses.sequences import UNKNOWN, Sequences

INTERVALS_AT_ONCE = 2**21
SLOW = ("DS", "SLU", "SLD", "WOB")  # what can look constant for a whole window
STEADY = ("CST", "STG", "DS")  # what interleaved trains with round PRIs can look like
SURE = 0.9
# A PRI changes slowly if the medians of so many stretches differ by more than a constant one's do.
STRETCHES, CONSTANT_RATIO = 16, 1.01


def classify_sequences(model: Model, sequences: Any) -> tuple[pl.DataFrame, Sequences]:
    """What `prisim.classify` returns, and the sequences that were judged, without their pauses."""
    rows = check_sequences(sequences, model.card.lengths[0])
    probabilities = _mean_over_windows(model, rows)
    _look_for_slow_patterns(model, rows, probabilities)
    names = list(model.card.classes)
    _look_for_steady_trains(names, rows, probabilities)
    answers = {
        "modulation": pl.Series(names).gather(probabilities.argmax(axis=1)),
        "confidence": probabilities.max(axis=1),
        "intervals": rows.lengths,
        **{f"p_{name}": probabilities[:, column] for column, name in enumerate(names)},
    }
    return pl.DataFrame(answers), rows


def estimate_sequences(model: Model, sequences: Any) -> tuple[pl.DataFrame, Sequences]:
    """The same, with the parameters of each sequence's modulation."""
    # Its kernels take time to load, which classifying alone need not wait for.
    from prisim.estimation.parameters import estimate_parameters

    answers, rows = classify_sequences(model, sequences)
    return answers.hstack(estimate_parameters(rows, answers["modulation"].to_list())), rows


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
    if UNKNOWN in names:
        suspects = np.flatnonzero(np.isin(names, STEADY)[probabilities.argmax(axis=1)])
        probabilities[suspects[find_interleaved(*rows, suspects)]] = np.array(names) == UNKNOWN


def _changes_slowly(pri_us: np.ndarray) -> bool:
    whole = pri_us[: len(pri_us) // STRETCHES * STRETCHES]
    medians = np.median(whole.reshape(STRETCHES, -1), axis=1)
    return bool(medians.max() > CONSTANT_RATIO * medians.min())
