"""What each sorted emitter's pulses measure."""

from typing import Any

import numpy as np

from prisim.emitters.sorting.space import CIRCLE_DEG, average_angles, embed, subsample
from prisim.emitters.sorting.valleys import split_at_valleys

MOST_PULSES = 20_000  # enough for a median, whose error is then under 1% of σ


def measure_emitter(columns: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, Any]:
    """The median of each column over `rows`, the RF channels, and the first and last times."""
    found: dict[str, Any] = {}
    sample = subsample(rows, MOST_PULSES)
    for name, values in columns.items():
        if name == "toa_us":
            continue
        found[name] = float(np.median(values[sample]))
        if name.startswith("rf"):
            found[name.replace("rf", "rf_channels")] = _find_rf_channels(values[sample])
        elif name == "aoa_deg":
            found[name] = _take_circular_median(values[sample])
    first, last = columns["toa_us"][rows[[0, -1]]].tolist()
    return found | {"first_toa_us": first, "last_toa_us": last}


def _find_rf_channels(rf: np.ndarray) -> list[float]:
    points, space = embed({"rf": rf})
    if not space.names:
        return [float(rf[0])]
    parts = split_at_valleys(space.dither(points, np.random.default_rng(0)), space)
    return sorted(float(np.median(rf[part])) for part in parts)


def _take_circular_median(aoa_deg: np.ndarray) -> float:
    """It is one of the pulses' own values, and so lies in the file's range of angles."""
    order = np.argsort((aoa_deg - average_angles(aoa_deg) + CIRCLE_DEG / 2) % CIRCLE_DEG)
    return float(aoa_deg[order[len(order) // 2]])
