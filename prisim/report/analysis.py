"""The report of one recording's emitters."""

from collections.abc import Sequence
from itertools import combinations

import polars as pl
from matplotlib.figure import Figure

from prisim.evaluation.agreement import SCORES
from prisim.report.clustering import SAMPLE, scatter_plots
from prisim.report.dendrogram import colour_of
from prisim.report.page import plot_style, write_page
from prisim.report.pattern import Panel, patterns
from prisim.runs.run import Run
from prisim.storage import parquet

MOST_DRAWN = 24  # emitters
MOST_LISTED = 200
AXES = {
    "toa_us": "Time (s)",
    "rf_mhz": "RF (MHz)",
    "rf": "RF",
    "pw_us": "Pulse width (µs)",
    "pw": "Pulse width",
    "aoa_deg": "Angle (°)",
    "aoa": "Angle",
}


def write_analysis_report(run: Run, panels: Sequence[Panel]) -> None:
    metrics, sample = run.metrics.read_json(), parquet.read_frame(run.folder / SAMPLE)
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
        drawn=len(panels),
        pulses=sorted_pulses(sample),
        patterns=patterns(panels) if panels else None,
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
    drawn = sample.filter(pl.col("emitter").is_between(0, MOST_DRAWN - 1))
    marks = drawn.unique("emitter", keep="first", maintain_order=True)
    for axes, (x, y) in zip(figure.axes, combinations(names, 2), strict=True):
        for name, axis in ((x, axes.xaxis), (y, axes.yaxis)):
            widths = sample[name].to_numpy()
            if name.startswith("pw") and widths.max() > 20 * widths.min() > 0:
                axes.set(**{f"{axis.axis_name}scale": "log"})
                axis.set_major_formatter("{x:g}")
        if x != "toa_us" or len(names) == 2:
            for *place, emitter in marks.select(x, y, "emitter").iter_rows():
                axes.annotate(emitter, tuple(place), (4, 4), textcoords="offset points", size=8)
    return figure
