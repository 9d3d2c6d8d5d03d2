"""The parameters of classified sequences."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from prisim.data.sequences import Sequences
from prisim.estimation.constant import fit_constant
from prisim.estimation.curves import FALLING, RISING, SINE
from prisim.estimation.dwells import fit_dwells
from prisim.estimation.fit import Fit
from prisim.estimation.jitter import fit_jitter
from prisim.estimation.stagger import fit_stagger
from prisim.estimation.sweeps import fit_sweep

MIN_INTERVALS, MAX_INTERVALS = 8, 2**15
BATCH = 64  # sequences that a thread takes at once
# The code between the kernels holds the interpreter's lock, so further threads would only queue.
MAX_THREADS = 2

FITTERS: dict[str, Callable[[np.ndarray], Fit | None]] = {
    "CST": fit_constant,
    "SLU": partial(fit_sweep, shape=RISING),
    "SLD": partial(fit_sweep, shape=FALLING),
    "JIT": fit_jitter,
    "STG": fit_stagger,
    "DS": fit_dwells,
    "WOB": partial(fit_sweep, shape=SINE),
}
SCHEMA = pa.schema(
    {
        "mean_pri_us": pa.float64(),
        "min_pri_us": pa.float64(),
        "max_pri_us": pa.float64(),
        "levels_us": pa.list_(pa.float64()),
        "dwell_pulses": pa.list_(pa.int32()),
        "period_pulses": pa.float64(),
        "amplitude": pa.float64(),
        "jitter": pa.float64(),
        "uniform_jitter": pa.bool_(),
        "random_order": pa.bool_(),
        "missing_rate": pa.float64(),
        "spurious_rate": pa.float64(),
    }
)


def fit_pattern(pri_us: np.ndarray, modulation: str) -> Fit:
    """The pattern of one sequence, from its first `MAX_INTERVALS`."""
    # Pulses with the same time count as one.
    times = np.unique(np.append(0, np.cumsum(pri_us[:MAX_INTERVALS], dtype=np.float64)))
    if modulation not in FITTERS or len(times) <= MIN_INTERVALS:
        return Fit({})
    if fit := FITTERS[modulation](times):
        return fit
    # A pattern that cannot be made out is jitter about its mean.
    values = fit_jitter(times).values
    return Fit({name: values[name] for name in ("mean_pri_us", "missing_rate", "spurious_rate")})


def parameters(sequences: Sequences, modulations: Sequence[str]) -> pa.Table:
    """One row for each sequence, with null for what its modulation does not have."""
    pri_us, offsets = sequences

    def batch(first: int) -> pa.Table:
        rows: list[dict[str, Any]] = [
            fit_pattern(pri_us[offsets[row] : offsets[row + 1]], modulations[row]).values
            for row in range(first, min(first + BATCH, len(modulations)))
        ]
        return pa.Table.from_pylist(rows, SCHEMA)

    with ThreadPoolExecutor(min(pa.cpu_count(), MAX_THREADS)) as pool:
        batches = list(pool.map(batch, range(0, len(modulations), BATCH)))
    return pa.concat_tables([SCHEMA.empty_table(), *batches]).combine_chunks()
