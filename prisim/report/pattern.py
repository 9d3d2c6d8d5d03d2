"""A sequence's intervals against time, under the pattern that was fitted to them."""

import io
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from prisim.report.page import COLOURS, plot_style
from prisim.storage.location import Location

# More than so many cycles or intervals would be a blur.
CYCLES, LEAST_SHOWN, USUALLY_SHOWN = 6, 64, 1000
DATA, FITTED = COLOURS[:2]
MOST_TITLE = 60


class Panel(NamedTuple):
    name: str
    pri_us: np.ndarray
    estimate: Mapping[str, Any]
    ideal: tuple[np.ndarray, np.ndarray]
    """The fitted pattern: when each of its intervals ends, and its length."""


@plot_style
def write_patterns(file: Location, panels: Sequence[Panel]) -> None:
    """In the format that the file's suffix names."""
    buffer = io.BytesIO()
    patterns(panels).savefig(buffer, format=file.name.rpartition(".")[2].lower(), dpi=130)
    file.write(buffer.getvalue())


@plot_style
def patterns(panels: Sequence[Panel]) -> Figure:
    across = min(2, len(panels))
    down = -(-len(panels) // across)
    figure = Figure(figsize=(9.5, 2.2 * down + 0.4))
    for place, (name, pri_us, row, ideal) in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, place)
        _draw_pattern(axes, pri_us, row, *ideal)
        axes.set_title(f"{name[:MOST_TITLE]}: {row['modulation']}", loc="left")
    return figure


def _draw_pattern(
    axes: Axes,
    pri_us: np.ndarray,
    row: Mapping[str, Any],
    ends_us: np.ndarray,
    ideal_us: np.ndarray,
) -> None:
    """The start of the sequence."""
    times_us = np.cumsum(pri_us, dtype=np.float64)
    count = min(_shown(times_us, ends_us, row), len(pri_us))
    times_us, shown_us = times_us[:count], pri_us[:count]
    unit, scale = ("s", 1e6) if times_us[-1] > 5e6 else ("ms", 1e3)
    size = 4.5 if count < 300 else 2.5
    axes.plot(times_us / scale, shown_us, ".", markersize=size, color=DATA, rasterized=True)
    drawn = ends_us <= times_us[-1] * (1 + 1e-6)
    line: dict[str, Any] = {"color": FITTED, "linewidth": 0.9, "alpha": 0.85}
    if drawn.any():
        axes.plot(ends_us[drawn] / scale, ideal_us[drawn], **line)
    else:
        for level_us in row["levels_us"] or filter(None, [row["mean_pri_us"]]):
            axes.axhline(level_us, **line)
    if row["jitter"] is not None:
        bounds_us = row["mean_pri_us"] * (1 + row["jitter"] * np.array([-1, 1]))
        axes.axhspan(*bounds_us, color=FITTED, alpha=0.15, linewidth=0)
    low_us, high_us = _limits(shown_us, row)
    notes = [f"first {count:,} of {len(pri_us):,} intervals"] if count < len(pri_us) else []
    if outside := np.count_nonzero((shown_us < low_us) | (shown_us > high_us)):
        notes.append(f"{outside:,} off the scale")
    label = f"Time ({unit})" + (f": {', '.join(notes)}" if notes else "")
    axes.set(xlabel=label, ylabel="PRI (µs)", ylim=(low_us, high_us))
    axes.ticklabel_format(axis="y", useOffset=False)


def _shown(times_us: np.ndarray, ends_us: np.ndarray, row: Mapping[str, Any]) -> int:
    if not len(ends_us):
        return USUALLY_SHOWN
    # The track may begin late, and a cycle that never came round is shown whole.
    cycle_us = (row["period_pulses"] or len(ends_us)) * row["mean_pri_us"]
    end_us = min(ends_us[0] + CYCLES * cycle_us, ends_us[-1] + cycle_us / 4)
    return max(int(np.searchsorted(times_us, end_us)), LEAST_SHOWN)


def _limits(pri_us: np.ndarray, row: Mapping[str, Any]) -> tuple[float, float]:
    """Close about the pattern, which lost pulses would otherwise flatten."""
    if row["min_pri_us"] is not None:
        low_us, high_us = row["min_pri_us"], row["max_pri_us"]
        margin_us = max(0.6 * (high_us - low_us), 0.002 * high_us)
    elif row["jitter"] is not None:
        low_us = high_us = row["mean_pri_us"]
        margin_us = 4.5 * row["jitter"] * high_us
    else:
        low_us, high_us = 0, 1.15 * float(np.quantile(pri_us, 0.97)) or 1
        margin_us = 0
    return max(low_us - margin_us, 0), high_us + margin_us
