"""The report of how well labelled scenes were sorted."""

import polars as pl
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from prisim.evaluation.agreement import SCORES
from prisim.report.analysis import sorted_pulses
from prisim.report.clustering import SAMPLE
from prisim.report.page import COLOURS, plot_style, write_page
from prisim.runs.run import Run
from prisim.storage import parquet

SCENES = "scenes.parquet"
WORST_SHOWN = 10


def write_sorting_report(run: Run) -> None:
    scenes, sample = (parquet.read_frame(run.folder / name) for name in (SCENES, SAMPLE))
    write_page(
        run.report,
        "sorting.html",
        run=run,
        metrics=run.metrics.read_json(),
        names=SCORES,
        worst=scenes.sort("v_measure", maintain_order=True).head(WORST_SHOWN).to_dicts(),
        by_scene=_by_scene(scenes),
        pulses=sorted_pulses(sample),
    )


@plot_style
def _by_scene(scenes: pl.DataFrame) -> Figure:
    figure = Figure(figsize=(9.5, 3.2))
    scores, counts = figure.subplots(1, 2)
    true = scenes["true_emitters"].to_numpy()
    for axes, column, label in (
        (scores, "v_measure", "V-measure"),
        (counts, "found_emitters", "Emitters found"),
    ):
        axes.plot(true, scenes[column], "o", markersize=4, alpha=0.5, mew=0, rasterized=True)
        axes.set(xlabel="Emitters in the scene", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    scores.ticklabel_format(axis="y", useOffset=False)
    counts.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    counts.axline((true.min(), true.min()), slope=1, color=COLOURS[-1], linewidth=0.8, zorder=0)
    return figure
