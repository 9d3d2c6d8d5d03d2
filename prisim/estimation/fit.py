"""What fitting a modulation to one sequence gives."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Fit(NamedTuple):
    values: dict[str, Any]
    """The parameters that were found, by column."""
    ideal: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None
    """The emitted intervals, lost ones included: when each ends, and its length, in µs."""


def rates(observed: float, genuine: float, emitted: float) -> dict[str, float]:
    """From counts of pulses."""
    emitted = max(emitted, genuine, 1)
    return {
        "missing_rate": 1 - genuine / emitted,
        "spurious_rate": max(observed - genuine, 0) / emitted,
    }


def rates_from_slivers(times: np.ndarray, shortest_us: float, emitted: float) -> dict[str, float]:
    """Without a track: two pulses closer than `shortest_us` are not both genuine.

    If a share g of the pulses is genuine, such pairs are 1 − g² as common as in Poisson arrivals.
    """
    count = len(times) - 1
    pairs = np.sum(np.searchsorted(times, times + shortest_us) - np.arange(1, count + 2))
    by_chance = count**2 * shortest_us / times[-1]
    return rates(count, count * np.sqrt(np.clip(1 - pairs / by_chance, 0, 1)), emitted)
