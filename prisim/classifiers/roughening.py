"""Making a clean recording look like what a model learnt from.

Nearly every training sequence has both lost and spurious pulses, and a model comes to rely on them:
scaled to its peak, a flawless constant PRI is a row of ones, which `cnn` has never seen.
"""

import numpy as np

from prisim.classifiers.model import Card
from prisim.pulses.sequences import Sequences
from prisim.simulation.distribution import Distribution

RATE = 0.1  # of lost pulses, and of spurious ones
VIEWS = 4


def relies_on_noise(card: Card) -> bool:
    scenario = card.trained_on.get("scenario", {})
    # A blend can hold flawless sequences too, as the shipped model's does.
    impairments = {} if scenario.get("blend") else scenario.get("impairments", {})
    return bool(impairments) and all(
        Distribution.model_validate(impairments[rate]).high >= RATE
        for rate in ("missing_rate", "spurious_rate")
    )


def _looks_clean(pri_us: np.ndarray) -> bool:
    """Spurious pulses leave slivers of intervals, and losses leave a peak that few come near."""
    slivers = np.count_nonzero(pri_us < 0.05 * pri_us.mean())
    near_peak = np.count_nonzero(pri_us > 0.9 * pri_us.max())
    return bool(slivers < 0.004 * len(pri_us) or near_peak > 0.03 * len(pri_us))


def _roughened(pri_us: np.ndarray) -> list[np.ndarray]:
    """Copies in which a tenth of the pulses have moved to random times. Always the same copies."""
    rng = np.random.default_rng(0)
    toa_us = np.concatenate([[0], np.cumsum(pri_us, dtype=np.float64)])
    moved = rng.random((VIEWS, len(toa_us))) < RATE
    copies = np.where(moved, rng.random(moved.shape) * toa_us[-1], toa_us)
    return list(np.diff(np.sort(copies)).astype(np.float32))


def with_noise(owners: np.ndarray, windows: Sequences) -> tuple[np.ndarray, Sequences]:
    """The windows, each clean one replaced by its copies, and the owner of each."""
    views = [
        _roughened(window) if _looks_clean(window) else [window]
        for window in np.split(windows.pri_us, windows.offsets[1:-1])
    ]
    repeated = np.repeat(owners, [len(each) for each in views])
    return repeated, Sequences.of([view for each in views for view in each])
