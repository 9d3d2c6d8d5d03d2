"""The report of one recording's emitters."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from prisim.evaluation.agreement import SCORES
from prisim.report.clustering import SAMPLE, scatter_plots
from prisim.report.dendrogram import colour_of
from prisim.report.page import plot_style, write_page
from prisim.report.pattern import patterns
from prisim.runs.run import Run
from prisim.storage import parquet

INTERVALS = "figures/intervals.parquet"
SAMPLE_ROWS = 8000
LEAST_SHOWN = 100  # pulses of each emitter, so that a faint one is seen
MOST_DRAWN = 24  # emitters
MOST_LISTED = 200
INTERVALS_KEPT = 20_000
AXES = {
    "toa_us": "Time (s)",
    "rf_mhz": "RF (MHz)",
    "rf": "RF",
    "pw_us": "Pulse width (µs)",
    "pw": "Pulse width",
    "aoa_deg": "Angle (°)",
    "aoa": "Angle",
}


def store_sample(run: Run, pulses: pl.DataFrame, labels: np.ndarray) -> None:
    """The little that a report needs, so that it can be drawn again without the file."""
    sizes = np.bincount(labels + 1).clip(1)
    chances = np.maximum(SAMPLE_ROWS / len(labels), LEAST_SHOWN / sizes)
    drawn = np.random.default_rng(0).random(len(labels)) < chances[labels + 1]
    sample = pulses.select(name for name in AXES if name in pulses).with_columns(emitter=labels)
    (run.folder / SAMPLE).write(parquet.encode(sample.filter(drawn).to_arrow()))


def store_intervals(run: Run, pri_us: Mapping[int, np.ndarray]) -> None:
    shown = list(pri_us)[:MOST_DRAWN]
    intervals = pl.DataFrame(
        {"emitter": shown, "pri_us": [pl.Series(pri_us[each][:INTERVALS_KEPT]) for each in shown]},
        {"emitter": pl.Int64, "pri_us": pl.List(pl.Float32)},
    )
    (run.folder / INTERVALS).write(parquet.encode(intervals.to_arrow()))


def write_analysis_report(run: Run) -> None:
    metrics = run.metrics.read_json()
    sample, intervals = (
        pl.DataFrame(parquet.decode((run.folder / name).read())) for name in (SAMPLE, INTERVALS)
    )
    write_page(
        run.report,
        "analysis.html",
        run=run,
        metrics=metrics,
        emitters=metrics["emitters"][:MOST_LISTED],
        headings=AXES,
        scores=SCORES,
        colour_of=colour_of,
        sampled=len(sample),
        drawn=len(intervals),
        pulses=sorted_pulses(sample),
        patterns=_patterns(intervals, metrics["emitters"]) if len(intervals) else None,
    )


@plot_style
def sorted_pulses(sample: pl.DataFrame) -> Figure | None:
    """A panel for each pair of measurements. The largest emitters are numbered."""
    sample = sample.with_columns(pl.col("toa_us") / 1e6)
    *names, _ = sample.columns
    if len(names) < 2:
        return None
    *values, labels = (column.to_numpy() for column in sample)
    figure = scatter_plots(values, [AXES[name] for name in names], labels)
    # A real pulse, since the middle of a hopping emitter may be empty.
    marks = sample.filter(pl.col("emitter").is_between(0, MOST_DRAWN - 1)).unique(
        "emitter", keep="first", maintain_order=True
    )
    for axes, (x, y) in zip(figure.axes, combinations(names, 2), strict=True):
        for name, axis, set_scale in (
            (x, axes.xaxis, axes.set_xscale),
            (y, axes.yaxis, axes.set_yscale),
        ):
            widths = sample[name].to_numpy()
            if name.startswith("pw") and widths.max() > 20 * widths.min() > 0:
                set_scale("log")
                axis.set_major_formatter("{x:g}")
        if x != "toa_us" or len(names) == 2:
            for *place, emitter in marks.select(x, y, "emitter").iter_rows():
                axes.annotate(emitter, tuple(place), (4, 4), textcoords="offset points", size=8)
    return figure


def _patterns(intervals: pl.DataFrame, emitters: list[dict[str, Any]]) -> Figure:
    return patterns(
        [
            (f"Emitter {emitter}", pri_us.to_numpy(writable=True), emitters[emitter])
            for emitter, pri_us in zip(*intervals, strict=True)
        ]
    )
