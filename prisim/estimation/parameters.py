"""The parameters of many classified sequences, as a table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from prisim.data.sequences import Sequences

MODULATIONS = ("CST", "SLU", "SLD", "JIT", "STG", "DS", "WOB")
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


def parameters(sequences: Sequences, modulations: Sequence[str]) -> pa.Table:
    """One row for each sequence, with null for what its modulation does not have."""
    rows = np.split(sequences.pri_us, sequences.offsets[1:-1])
    found = [
        {"mean_pri_us": float(np.median(pri_us))} if modulation in MODULATIONS else {}
        for pri_us, modulation in zip(rows, modulations, strict=False)
    ]
    return pa.Table.from_pylist(found, SCHEMA)
