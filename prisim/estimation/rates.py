"""The rates of lost and of spurious pulses, per emitted pulse."""

import numpy as np


def compute_rates(observed: float, genuine: float, emitted: float) -> dict[str, float]:
    """The rates from counts of pulses. The genuine ones were both emitted and observed."""
    emitted = max(emitted, genuine, 1)
    return {
        "missing_rate": 1 - genuine / emitted,
        "spurious_rate": max(observed - genuine, 0) / emitted,
    }


def infer_rates(toa_us: np.ndarray, shortest_us: float, emitted: float) -> dict[str, float]:
    """The rates without a track, since two pulses closer than `shortest_us` are not both genuine.

    If a share g of the pulses is genuine, such pairs are 1 − g² as common as in Poisson arrivals.
    """
    count = len(toa_us) - 1
    pairs = np.sum(np.searchsorted(toa_us, toa_us + shortest_us) - np.arange(1, count + 2))
    by_chance = count**2 * shortest_us / toa_us[-1]
    return compute_rates(count, count * np.sqrt(np.clip(1 - pairs / by_chance, 0, 1)), emitted)
