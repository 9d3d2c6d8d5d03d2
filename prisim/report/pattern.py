"""A sequence's intervals against time, under the pattern that was fitted to them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from prisim.report.page import COLOURS


def draw_pattern(axes: Axes, pri_us: np.ndarray, row: Mapping[str, Any]) -> None:
    """`row` is what `estimate` gave for `pri_us`."""
    time_ms = np.cumsum(pri_us[:2000], dtype=np.float64) / 1e3
    axes.plot(time_ms, pri_us[:2000], ".", markersize=2, color=COLOURS[0], rasterized=True)
    if row["mean_pri_us"] is not None:
        axes.axhline(row["mean_pri_us"], color=COLOURS[1], linewidth=1)
    axes.set(xlabel="Time (ms)", ylabel="PRI (µs)")
