"""The modulation of users' own sequences, and its parameters."""

import os
from typing import Any

import polars as pl

from prisim.classifiers.inference import classify_sequences, estimate_sequences
from prisim.runs.model_lookup import open_model


def classify(sequences: Any, model: str | os.PathLike[str] | None = None) -> pl.DataFrame:
    """One row per sequence: `modulation`, `confidence`, `intervals`, and `p_…` for each class.

    `sequences` holds intervals in µs: a 2-D array, or a list of 1-D arrays of any lengths.
    `model` is a run, whose best model is taken, or one model's folder. Default: the shipped prinet.
    """
    return classify_sequences(open_model(model), sequences)[0]


def estimate(sequences: Any, model: str | os.PathLike[str] | None = None) -> pl.DataFrame:
    """What `classify` returns, and the parameters of each sequence's modulation.

    They are `mean_pri_us`, `min_pri_us`, `max_pri_us`, `levels_us`, `dwell_pulses`,
    `period_pulses`, `amplitude`, `jitter`, `uniform_jitter`, `random_order`, `missing_rate` and
    `spurious_rate`: null where the modulation has none, or the sequence does not show it.
    """
    return estimate_sequences(open_model(model), sequences)[0]
