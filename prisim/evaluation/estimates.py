"""The errors of estimated parameters, against the simulator's truth."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from prisim.simulation.patterns import PATTERN_COLUMNS

Row = Mapping[str, Any]

_RATES = ("missing_rate", "spurious_rate")
TRUTH_COLUMNS = ["modulation", *PATTERN_COLUMNS, "levels_us", "dwell_pulses", *_RATES]
SEVEN = ("CST", "SLU", "SLD", "JIT", "STG", "DS", "WOB")


class Target(NamedTuple):
    """An estimate is right if its error is at most the tolerance."""

    parameter: str
    modulations: tuple[str, ...]
    column: str
    tolerance: float
    unit: str = "relative"  # to the truth; "absolute" is a difference of two shares


TARGETS = (
    *(
        Target("mean PRI", (name,), "mean_pri_error", 0.02 if name == "JIT" else 0.01)
        for name in SEVEN
    ),
    Target("levels", ("STG",), "levels_error_us", 2, "µs"),
    Target("levels", ("DS",), "levels_error_us", 2, "µs"),
    Target("dwell lengths", ("DS",), "dwell_error_pulses", 1, "pulses"),
    Target("range", ("SLU", "SLD"), "range_error", 0.02),
    Target("period", ("SLU", "SLD"), "period_error", 0.02),
    Target("amplitude", ("WOB",), "amplitude_error", 0.05),
    Target("period", ("WOB",), "period_error", 0.02),
    Target("jitter", ("JIT",), "jitter_error", 0.1),
    Target("missing rate", SEVEN, "missing_rate_error", 0.03, "absolute"),
    Target("spurious rate", SEVEN, "spurious_rate_error", 0.03, "absolute"),
)


def _relative(*names: str) -> Callable[[Row, Row], float | None]:
    def error(found: Row, true: Row) -> float | None:
        if not all(true[name] for name in names):
            return None
        return max(abs((found[name] or math.inf) / true[name] - 1) for name in names)

    return error


def _absolute(name: str) -> Callable[[Row, Row], float]:
    return lambda found, true: math.inf if found[name] is None else abs(found[name] - true[name])


def _in_sequence(name: str) -> Callable[[Row, Row], float | None]:
    """The worst error in a list, at the rotation that suits the levels best."""

    def error(found: Row, true: Row) -> float | None:
        if not (count := len(true["levels_us"])):
            return None
        if len(found[name] or ()) != count or bool(found["random_order"]) != true["random_order"]:
            return math.inf
        order = np.argsort(true["levels_us"]) if true["random_order"] else np.arange(count)
        turns = order[np.add.outer(np.arange(count), np.arange(count)) % count]
        misses = {
            each: np.abs(np.take(true[each], turns) - found[each]).max(axis=1)
            for each in {"levels_us", name}
        }
        return float(misses[name][misses["levels_us"].argmin()])

    return error


def _jitter(found: Row, true: Row) -> float | None:
    """Of its σ, whichever distribution it was taken to have."""
    sigmas = [
        {"sigma": row["jitter"] and row["jitter"] / (math.sqrt(3) if row["uniform_jitter"] else 1)}
        for row in (found, true)
    ]
    return _relative("sigma")(*sigmas)


_ERRORS: dict[str, Callable[[Row, Row], float | None]] = {
    "mean_pri_error": _relative("mean_pri_us"),
    "levels_error_us": _in_sequence("levels_us"),
    "dwell_error_pulses": _in_sequence("dwell_pulses"),
    "range_error": _relative("min_pri_us", "max_pri_us"),
    "period_error": _relative("period_pulses"),
    "amplitude_error": _relative("amplitude"),
    "jitter_error": _jitter,
    "missing_rate_error": _absolute("missing_rate"),
    "spurious_rate_error": _absolute("spurious_rate"),
}


def estimate_errors(found: pl.DataFrame, truth: pa.Table) -> pl.DataFrame:
    """Row by row: null where there is nothing to find, and infinite where nothing was found."""
    pairs = list(zip(found.to_dicts(), truth.select(TRUTH_COLUMNS).to_pylist(), strict=True))
    columns = {}
    for column, error in _ERRORS.items():
        own = {name for each in TARGETS if each.column == column for name in each.modulations}
        columns[column] = [error(*pair) if pair[1]["modulation"] in own else None for pair in pairs]
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.Float64))
