"""What a clustering will take in memory and time, known before it starts."""

import time

import numpy as np
from numpy.typing import ArrayLike

from prisim.clustering.engine.mutual.rounds import skips_rounds
from prisim.clustering.engine.solving import solve, warm_up
from prisim.clustering.engine.team import LocalTeam, available_cores
from prisim.clustering.metrics import embed
from prisim.errors import InputError, logger
from prisim.memory import total_memory

MAX_POINTS = 10**9  # clusters are numbered in 32 bits
NOTICE_SECONDS = 5
WIDE_COLUMNS = 7  # from here on, a k-d tree prunes less and less

# Peak bytes for each point, and for each of its coordinates, the input included.
_BYTES = {"single": (110, 34), "complete": (140, 42), "ward": (160, 32), "average": (500, 32)}
_BYTES_WITHOUT_CELLS = (90, 8)  # a driver's on Ray, or one column's

_QUICK_WORK = 3e9  # n² d below which no method can take NOTICE_SECONDS
_FIRST_SAMPLE = 256
_TRIAL_SECONDS = 0.15


def require_room(count: int, width: int, method: str, *, on_ray: bool = False) -> None:
    """Refuse more than `MAX_POINTS`, or more than this machine's memory can cluster."""
    if count > MAX_POINTS:
        raise InputError(f"{count:,} points are more than the limit of {MAX_POINTS:,}.")
    without_cells = method == "single" and (on_ray or width == 1)
    # In one column, average linkage needs no table and holds just what Ward's does.
    like = "ward" if (method, width) == ("average", 1) else method
    per_point, per_value = _BYTES_WITHOUT_CELLS if without_cells else _BYTES[like]
    needed, memory = count * (per_point + per_value * width), total_memory()
    if needed > memory:
        raise InputError(
            f"{method.capitalize()} linkage of {count:,} points in {width} column(s) needs about "
            f"{needed / 1e9:,.0f} GB, and prisim may use {memory / 1e9:,.0f} GB. "
            "Use fewer points or columns, or a larger machine."
        )


def expected_seconds(points: ArrayLike, method: str, *, cores: int | None = None) -> float | None:
    """A rough time for quadratic work (average linkage, wide data); None for any other.

    Growing samples are clustered for a fraction of a second, and their times are extrapolated.
    `cores` like this machine's share the work; by default, this machine's own.
    """
    embedded = embed(points, "euclidean")
    count, width = embedded.shape
    if width < WIDE_COLUMNS and (method != "average" or width == 1):
        return None
    sharing = 1 if skips_rounds(method, width) else cores or available_cores()
    warm_up(method)
    sizes = [min(count, _FIRST_SAMPLE)]
    times = [_time_sample(embedded, sizes[0], method)]
    while sizes[-1] < count and (len(sizes) < 3 or times[-1] < _TRIAL_SECONDS):
        if len(sizes) >= 3 and times[-1] * (count / sizes[-1]) ** 2 < NOTICE_SECONDS * sharing:
            break  # too quick for a better estimate to be worth its time
        sizes.append(min(count, 2 * sizes[-1]))
        times.append(_time_sample(embedded, sizes[-1], method))
    if sizes[-1] == count:
        return times[-1] / sharing
    (small, size), (small_time, seconds) = sizes[-3::2], times[-3::2]
    if method == "average":  # a n + b n², where the first term still weighs on small samples
        growth = max(seconds / size - small_time / small, 0) / (size - small)
        return count * (seconds / size + growth * (count - size)) / sharing
    power = np.clip(np.log(seconds / small_time) / np.log(size / small), 1, 2)
    return float(seconds * (count / size) ** power / sharing)


def _time_sample(embedded: np.ndarray, size: int, method: str) -> float:
    sample = embedded[np.random.default_rng(0).choice(len(embedded), size, replace=False)]
    # This thread's processor time, which other load on the machine hardly changes.
    started = time.thread_time()
    solve(sample, method, LocalTeam(1))
    return max(time.thread_time() - started, 1e-6)


def announce_long_wait(embedded: np.ndarray, method: str, cores: int) -> None:
    count, width = embedded.shape
    if count**2 * width < _QUICK_WORK:
        return
    seconds = expected_seconds(embedded, method, cores=cores)
    if seconds is not None and seconds > NOTICE_SECONDS:
        # A warning reaches standard error even when the caller has not set up logging.
        logger.warning(
            "%s linkage of %s points in %d columns takes up to quadratic time: expect about %s.",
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
