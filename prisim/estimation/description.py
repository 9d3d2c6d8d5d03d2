"""Estimated parameters in words."""

from collections.abc import Mapping, Sequence
from typing import Any

MAX_LISTED = 10  # levels or dwells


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
    shown = ", ".join(f"{value:.5g}" for value in values[:MAX_LISTED])
    return f"{shown}, …" if len(values) > MAX_LISTED else shown
