"""The modulation of users' own sequences, with its parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from prisim.api.classification import ModelPath, classify_rows
from prisim.estimation.parameters import parameters
from prisim.pulses.sequences import Sequences

LISTED = 10  # levels in a description


def estimate(sequences: Any, model: ModelPath = None) -> pl.DataFrame:
    """What `classify` returns, and the parameters of each sequence's modulation.

    They are `mean_pri_us`, `min_pri_us`, `max_pri_us`, `levels_us`, `dwell_pulses`,
    `period_pulses`, `amplitude`, `jitter`, `uniform_jitter`, `random_order`, `missing_rate` and
    `spurious_rate`: null where the modulation has none, or the sequence does not show it.
    """
    return fit(sequences, model)[0]


def fit(sequences: Any, model: ModelPath = None) -> tuple[pl.DataFrame, Sequences]:
    """What `estimate` returns, and the sequences that it judged: checked, and without pauses."""
    answers, rows = classify_rows(sequences, model)
    return answers.hstack(parameters(rows, answers["modulation"].to_list())), rows


def describe(row: Mapping[str, Any]) -> str:
    """A row of `estimate` in one short line. Empty if it has no parameters."""
    if row["mean_pri_us"] is None:
        return ""
    parts = [f"mean {row['mean_pri_us']:.6g} µs"]
    if levels := row["levels_us"]:
        order = " in random order" if row["random_order"] else ""
        parts.append(f"{len(levels)} levels{order}: {_listed(levels)} µs")
    elif row["amplitude"] is not None:
        parts.append(f"amplitude {row['amplitude']:.1%}")
    elif row["min_pri_us"] is not None:
        parts.append(f"range {row['min_pri_us']:.5g}–{row['max_pri_us']:.5g} µs")
    if row["dwell_pulses"]:
        parts.append(f"dwells of {_listed(row['dwell_pulses'])} pulses")
    if row["period_pulses"] is not None and not levels:
        parts.append(f"period {round(row['period_pulses'], 1):g} pulses")
    if row["jitter"] is not None:
        parts.append(f"jitter {'±' if row['uniform_jitter'] else 'σ '}{row['jitter']:.1%}")
    if row["missing_rate"] is not None:
        parts.append(f"{row['missing_rate']:.0%} missing, {row['spurious_rate']:.0%} spurious")
    return "; ".join(parts)


def _listed(values: Sequence[float]) -> str:
    return ", ".join(
        [*(f"{value:.5g}" for value in values[:LISTED]), *"…" * (len(values) > LISTED)]
    )
