"""What fitting a modulation to one sequence gives."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np


class Fit(NamedTuple):
    values: dict[str, Any]
    """The parameters that were found, by column."""
    ideal: Callable[[], tuple[np.ndarray, np.ndarray]] | None = None
    """The emitted intervals, lost ones included: when each ends, and its length, in µs."""


def summarise_levels(levels_us: np.ndarray, mean_us: float) -> dict[str, Any]:
    """The columns that staggers and dwells share."""
    limits = {"min_pri_us": levels_us.min(), "max_pri_us": levels_us.max()}
    return {"mean_pri_us": mean_us, "levels_us": levels_us.tolist()} | limits
