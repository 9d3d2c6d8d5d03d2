"""The report of a clustering run."""

from itertools import combinations

import numpy as np
from matplotlib.figure import Figure

from prisim.clustering.choices import METRIC_NAMES
from prisim.clustering.cuts.groups import OUTLIER
from prisim.clustering.cuts.outline import Outline
from prisim.report.dendrogram import GROUP_COLOURS, UNGROUPED, colour_of, dendrogram, merge_heights
from prisim.report.page import plot_style, write_page
from prisim.runs.run import Run
from prisim.storage import parquet

FIGURES = "figures/figures.json"
SAMPLE = "figures/sample.parquet"
TABLE_COLUMNS = 6
PANELS_ACROSS = 3


def write_clustering_report(run: Run) -> None:
    metrics, figures = run.metrics.read_json(), (run.folder / FIGURES).read_json()
    sample = parquet.read_frame(run.folder / SAMPLE)
    *values, rows, clusters = (column.to_numpy() for column in sample)
    names = metrics["columns"][: len(values)]
    if len(values) == 1:
        values, names = [rows, *values], ["Row", *names]
    tree = Outline(**figures["outline"])
    write_page(
        run.report,
        "clustering.html",
        run=run,
        metrics=metrics,
        metric_name=METRIC_NAMES[run.spec["metric"]],
        figures=figures,
        columns=metrics["columns"][:TABLE_COLUMNS],
        truncated=len(tree.leaf_sizes) < metrics["n_points"],
        sampled=len(sample),
        colour_of=colour_of,
        dendrogram=dendrogram(tree, metrics),
        merge_heights=merge_heights(figures["clusters"], figures["heights"], metrics),
        scatter=scatter_plots(values, names, clusters),
    )


@plot_style
def scatter_plots(values: list[np.ndarray], names: list[str], clusters: np.ndarray) -> Figure:
    """A panel for each pair of columns."""
    pairs = list(combinations(range(len(values)), 2))
    across = min(len(pairs), PANELS_ACROSS)
    down = len(pairs) // across
    figure = Figure(figsize=(9.5, 4.2 if across == 1 else 3.1 * down))
    outliers = clusters == OUTLIER
    size = 6 if len(clusters) < 300 else 3
    for axes, (x, y) in zip(np.ravel(figure.subplots(down, across)), pairs, strict=True):
        # As pixels, since thousands of SVG markers make a slow and heavy page.
        style = {"linestyle": "", "markersize": size, "rasterized": True}
        axes.plot(values[x][outliers], values[y][outliers], "x", color=UNGROUPED, mew=0.6, **style)
        for index, colour in enumerate(GROUP_COLOURS):
            shown = ~outliers & (clusters % len(GROUP_COLOURS) == index)
            axes.plot(values[x][shown], values[y][shown], "o", color=colour, mew=0, **style)
        axes.set(xlabel=_axis_label(names[x]), ylabel=_axis_label(names[y]))
        axes.locator_params(nbins=5)
    return figure


def _axis_label(name: str) -> str:
    """Short, and without the control characters that SVG forbids."""
    printable = "".join(letter if letter.isprintable() else " " for letter in name)
    return printable if len(printable) <= 40 else printable[:39] + "…"
