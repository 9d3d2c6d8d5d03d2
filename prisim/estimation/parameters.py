"""The parameters of classified sequences."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from prisim.estimation.constant import fit_constant
from prisim.estimation.curves import FALLING, RISING
from prisim.estimation.dwells import fit_dwells
from prisim.estimation.fit import Fit
from prisim.estimation.jitter import fit_jitter
from prisim.estimation.slide import fit_slide
from prisim.estimation.stagger import fit_stagger
from prisim.estimation.wobble import fit_wobble
from prisim.pulses.sequences import Sequences

MIN_INTERVALS, MAX_INTERVALS = 8, 2**15  # fewer show no pattern, and more only cost time
BATCH = 64  # sequences that a thread takes at once
# The code between the kernels holds the interpreter's lock, so further threads would only queue.
MAX_THREADS = 2

# Each takes ascending arrival times from 0, in µs, and gives None if it sees no pattern.
FITTERS: dict[str, Callable[[np.ndarray], Fit | None]] = {
    "CST": fit_constant,
    "SLU": partial(fit_slide, shape=RISING),
    "SLD": partial(fit_slide, shape=FALLING),
    "JIT": fit_jitter,
    "STG": fit_stagger,
    "DS": fit_dwells,
    "WOB": fit_wobble,
}
SCHEMA = pl.Schema(
    {
        "mean_pri_us": pl.Float64(),
        "min_pri_us": pl.Float64(),
        "max_pri_us": pl.Float64(),
        "levels_us": pl.List(pl.Float64),
        "dwell_pulses": pl.List(pl.Int32),
        "period_pulses": pl.Float64(),
        "amplitude": pl.Float64(),
        "jitter": pl.Float64(),
        "uniform_jitter": pl.Boolean(),
        "random_order": pl.Boolean(),
        "missing_rate": pl.Float64(),
        "spurious_rate": pl.Float64(),
    }
)


def fit_pattern(pri_us: np.ndarray, modulation: str) -> Fit:
    """The pattern of one sequence, from its first `MAX_INTERVALS`."""
    # Pulses with the same time count as one.
    toa_us = np.unique(np.append(0, np.cumsum(pri_us[:MAX_INTERVALS], dtype=np.float64)))
    if modulation not in FITTERS or len(toa_us) <= MIN_INTERVALS:
        return Fit({})
    if fit := FITTERS[modulation](toa_us):
        return fit
    # A pattern that cannot be made out is jitter about its mean.
    values = fit_jitter(toa_us).values
    return Fit({name: values[name] for name in ("mean_pri_us", "missing_rate", "spurious_rate")})


def trace_pattern(pri_us: np.ndarray, modulation: str) -> tuple[np.ndarray, np.ndarray]:
    """When each interval of the fitted pattern ends, and its length. Empty if it has no course."""
    ideal = fit_pattern(pri_us, modulation).ideal
    return ideal() if ideal else (np.empty(0), np.empty(0))


def estimate_parameters(sequences: Sequences, modulations: Sequence[str]) -> pl.DataFrame:
    """One row for each sequence, with null for what its modulation does not have."""
    pri_us, offsets = sequences

    def fit_batch(first: int) -> pl.DataFrame:
        rows: list[dict[str, Any]] = [
            fit_pattern(pri_us[offsets[row] : offsets[row + 1]], modulations[row]).values
            for row in range(first, min(first + BATCH, len(modulations)))
        ]
        return pl.DataFrame(rows, SCHEMA)

    with ThreadPoolExecutor(min(pl.thread_pool_size(), MAX_THREADS)) as pool:
        batches = list(pool.map(fit_batch, range(0, len(modulations), BATCH)))
    return pl.concat([SCHEMA.to_frame(), *batches], rechunk=True)
