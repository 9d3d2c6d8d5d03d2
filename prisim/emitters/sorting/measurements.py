"""What each sorted emitter's pulses measure."""

from typing import Any

import numpy as np

from prisim.emitters.sorting.space import CIRCLE, placed, thinned
from prisim.emitters.sorting.valleys import split_at_valleys

MOST_PULSES = 20_000  # enough for any median


def measured(columns: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, Any]:
    """The median of each column over `rows`, with the RF channels and the times first and last."""
    found: dict[str, Any] = {}
    some = thinned(rows, MOST_PULSES)
    for name, values in columns.items():
        if name == "toa_us":
            continue
        found[name] = float(np.median(values[some]))
        if name.startswith("rf"):
            found[name.replace("rf", "rf_channels")] = _rf_channels(values[some])
        elif name == "aoa_deg":
            found[name] = _bearing(values[some])
    first, last = columns["toa_us"][rows[[0, -1]]].tolist()
    return found | {"first_toa_us": first, "last_toa_us": last}


def _rf_channels(rf: np.ndarray) -> list[float]:
    points, space = placed({"rf": rf})
    if not space.names:
        return [float(rf[0])]
    parts = split_at_valleys(space.dithered(points, np.random.default_rng(0)), space)
    return sorted(float(np.median(rf[part])) for part in parts)


def _bearing(degrees: np.ndarray) -> float:
    """The median round the circle: one of the pulses' own values, and so in the file's range."""
    mean = np.angle(np.exp(1j * np.radians(degrees)).sum(), deg=True)
    order = np.argsort((degrees - mean + CIRCLE / 2) % CIRCLE)
    return float(degrees[order[len(order) // 2]])
