"""The report of an identification run. Each figure is also stored as an SVG file."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from prisim.clustering.cuts.outline import Outline
from prisim.report.dendrogram import UNGROUPED, dendrogram
from prisim.report.page import COLOURS, plot_style, svg, write_page
from prisim.runs.run import Run

FIGURES = "figures/figures.json"
MAX_LABELLED_COPIES = 20

# The paper's name for each tree, and its λ for its three real radars.
PAPER = {
    ("euclidean", "single"): ("Euclidean, NNC", "19.94, 19.90, 19.82"),
    ("mahalanobis", "single"): ("Mahalanobis, NNC", "0.104, 0.099, 0.101"),
    ("euclidean", "complete"): ("Euclidean, FNC", "20.08, 20.26, 20.24"),
}


def write_identification_report(run: Run) -> None:
    metrics, stored = run.metrics.read_json(), (run.folder / FIGURES).read_json()

    def kept(name: str, figure: Figure) -> bytes:
        (run.folder / "figures" / f"{name}.svg").write(content := svg(figure))
        return content

    rows: dict[tuple[str, str], list[dict[str, Any]]] = {tree: [] for tree in PAPER}
    trees = [tree for example in stored["examples"] for tree in example["trees"]]
    for cut, tree in zip(metrics["lambda"], trees, strict=True):
        area = cut["lambda"] and [cut["safe_area_lower"], cut["safe_area_upper"]]
        figure = dendrogram(Outline(**tree), cut | {"safe_area": area}, inches_high=2.6)
        name = "dendrogram-{metric}-{method}-copy-{copy}".format(**cut)
        rows[cut["metric"], cut["method"]].append(cut | {"figure": kept(name, figure)})
    write_page(
        run.report,
        "identification.html",
        run=run,
        metrics=metrics,
        trees=[(*PAPER[tree], cuts) for tree, cuts in rows.items()],
        thresholds=kept("thresholds", threshold_curves(stored, metrics["threshold"])),
        similarity=kept("similarity", similarity_matrix(np.array(metrics["similarity"]))),
        outliers=kept("outliers", outlier_plots(stored["examples"])),
    )


@plot_style
def threshold_curves(curves: dict[str, Any], threshold: float) -> Figure:
    figure = Figure(figsize=(9.5, 3))
    axes = figure.subplots()
    axes.plot(curves["thresholds"], curves["identified"], label="Enrolled copies identified")
    if curves["strangers_unknown"]:
        axes.plot(curves["thresholds"], curves["strangers_unknown"], label="Strangers unknown")
    axes.axvline(threshold, color=UNGROUPED, lw=1, ls="--", label=f"Threshold {threshold:g}")
    axes.set(xlabel="Threshold", ylabel="Share of recordings", ylim=(0, 1.02), xmargin=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@plot_style
def similarity_matrix(similarity: np.ndarray) -> Figure:
    figure = Figure(figsize=(6.5, 5.2))
    axes, count = figure.subplots(), len(similarity)
    edges = (0.5, count + 0.5, count + 0.5, 0.5)
    image = axes.imshow(similarity, cmap="Blues", vmin=0, vmax=1, extent=edges)
    figure.colorbar(image, label="Similarity")
    axes.set(xlabel="Copy", ylabel="Copy")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(MAX_LABELLED_COPIES, integer=True, min_n_ticks=1))
    for (row, column), value in np.ndenumerate(similarity) if count <= MAX_LABELLED_COPIES else ():
        colour = "white" if value > 0.6 else "black"
        axes.text(column + 1, row + 1, f"{value:.2f}", ha="center", va="center", c=colour, size=7)
    return figure


@plot_style
def outlier_plots(examples: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(9.5, 0.8 + 1.7 * len(examples)))
    panels = figure.subplots(len(examples), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, example in zip(panels, examples, strict=True):
        pri_us, outliers = np.array(example["pri_us"]), example["outliers"]
        kept = np.delete(np.arange(len(pri_us)), outliers)
        axes.plot(kept, pri_us[kept], ".", markersize=2, label="On a level", rasterized=True)
        axes.plot(outliers, pri_us[outliers], "x", c=COLOURS[1], markersize=4, label="Outlier")
        axes.set(ylabel="PRI (µs)", title=f"Copy {example['copy']}", xmargin=0.01)
    panels[-1].set_xlabel("Interval")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure
