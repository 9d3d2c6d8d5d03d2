"""What a clustering will take in memory and time, known before it starts."""

import logging
import time

import numpy as np
import psutil
from numpy.typing import ArrayLike

from prisim.clustering.metrics import embed
from prisim.clustering.mutual.rounds import WIDE_COLUMNS
from prisim.clustering.solving import solve, warm_up
from prisim.clustering.team import LocalTeam, available_cores
from prisim.errors import InputError

MAX_POINTS = 10**9  # clusters are numbered in 32 bits
NOTICE_SECONDS = 5

# Peak bytes for each point, and for each of its coordinates, the input included.
_BYTES = {"single": (130, 28), "complete": (130, 64), "ward": (130, 52), "average": (900, 60)}
_BYTES_WITHOUT_CELLS = (90, 8)  # a driver's on Ray, or one column's

_QUICK_WORK = 3e9  # n² d below which no method can take NOTICE_SECONDS
_TRIAL_SECONDS = 0.15

logger = logging.getLogger("prisim")


def require_room(count: int, width: int, method: str, *, on_ray: bool = False) -> None:
    """Refuse more than `MAX_POINTS`, or more than this machine's memory can cluster."""
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are more than the limit of {MAX_POINTS:,}.")
    without_cells = method == "single" and (on_ray or width == 1)
    per_point, per_value = _BYTES_WITHOUT_CELLS if without_cells else _BYTES[method]
    needed, memory = count * (per_point + per_value * width), psutil.virtual_memory().total
    if needed > memory:
        raise InputError(
            f"{method.capitalize()} linkage of {count:,} points in {width} column(s) needs about "
            f"{needed / 1e9:,.0f} GB, and this machine has {memory / 1e9:,.0f} GB. "
            "Use fewer points or columns, or a larger machine."
        )


def expected_seconds(points: ArrayLike, method: str, *, cores: int | None = None) -> float | None:
    """A rough time for quadratic work (average linkage, wide data); None for any other.

    Growing samples are clustered for a fraction of a second, and a n + b n² is fitted to their
    times. `cores` like this machine's share the work; by default, this machine's own.
    """
    embedded = embed(points, "euclidean")
    count, width = embedded.shape
    wide = width >= WIDE_COLUMNS
    if not (wide or (method == "average" and width > 1)):
        return None
    warm_up(method)
    size = min(count, 256)
    while (seconds := _time_sample(embedded, size, method)) < _TRIAL_SECONDS and size < count:
        size = min(count, 2 * size)
    smaller = max(2, size // 4)
    rate, smaller_rate = seconds / size, _time_sample(embedded, smaller, method) / smaller
    growth = max(rate - smaller_rate, 0) / max(size - smaller, 1)
    sharing = 1 if wide and method == "average" else cores or available_cores()
    return count * (rate + growth * (count - size)) / sharing


def _time_sample(embedded: np.ndarray, size: int, method: str) -> float:
    sample = embedded[np.random.default_rng(0).choice(len(embedded), size, replace=False)]
    # This thread's processor time, which other load on the machine hardly changes.
    started = time.thread_time()
    solve(sample, method, LocalTeam(1))
    return time.thread_time() - started


def announce_long_wait(embedded: np.ndarray, method: str, cores: int) -> None:
    count, width = embedded.shape
    if count**2 * width < _QUICK_WORK:
        return
    seconds = expected_seconds(embedded, method, cores=cores)
    if seconds is not None and seconds > NOTICE_SECONDS:
        # A warning reaches standard error even when the caller has not set up logging.
        logger.warning(
            "%s linkage of %s points in %d columns takes quadratic time: expect about %s.",
            method.capitalize(),
            f"{count:,}",
            width,
            _in_words(seconds),
        )


def _in_words(seconds: float) -> str:
    for unit, length in ("days", 86400), ("hours", 3600), ("minutes", 60):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"
