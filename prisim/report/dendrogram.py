"""Pictures of a tree, with its cut and its safe area."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from prisim.clustering.cuts.groups import OUTLIER
from prisim.clustering.cuts.outline import Outline
from prisim.report.page import COLOURS, plot_style

GROUP_COLOURS = COLOURS[:6]
UNGROUPED = "#444444"
MAX_LEAF_LABELS = 60
# Heights that span more than this are drawn on a logarithmic scale.
LINEAR_SPAN = 20
# Heights this far below the safe area are drawn as zero: they are mostly floating-point error.
DEEPEST = 1e-3


def colour_of(group: int) -> str:
    return UNGROUPED if group == OUTLIER else GROUP_COLOURS[group % len(GROUP_COLOURS)]


@plot_style
def dendrogram(tree: Outline, metrics: dict[str, Any], *, inches_high: float = 3.8) -> Figure:
    leaves = len(tree.leaf_sizes)
    figure = Figure(figsize=(9.5, inches_high))
    axes = figure.subplots()
    floor = _height_axis(axes, np.array([height for *_, height in tree.links]), metrics)

    order = _leaf_order(tree)
    x, y = np.argsort(order).astype(float).tolist(), [floor] * leaves
    brackets = []
    for left, right, height in tree.links:
        top = max(height, floor)
        brackets.append([(x[left], y[left]), (x[left], top), (x[right], top), (x[right], y[right])])
        x.append((x[left] + x[right]) / 2)
        y.append(top)
    colours = [colour_of(group) for group in tree.link_groups]
    axes.add_collection(LineCollection(brackets, colors=colours, linewidths=1), autolim=False)
    axes.set_xlim(-1, leaves)
    whole = leaves == metrics["n_points"]
    if leaves <= MAX_LEAF_LABELS and not whole:
        sizes = [f"{tree.leaf_sizes[leaf]:,}" for leaf in order]
        axes.set_xticks(range(leaves), sizes, rotation=90, fontsize=7)
        axes.set_xlabel("Points in each leaf")
    else:
        axes.set_xticks([])
        axes.set_xlabel("Points" if whole else f"{leaves} leaves, each a cluster of points")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


@plot_style
def merge_heights(clusters: list[int], heights: list[float], metrics: dict[str, Any]) -> Figure:
    """A gap in the heights shows as a cliff."""
    figure = Figure(figsize=(9.5, 2.4))
    axes = figure.subplots()
    floor = _height_axis(axes, np.array(heights), metrics)
    axes.plot(clusters, np.maximum(heights, floor), marker=".", markersize=3, color=UNGROUPED)
    axes.set(xscale="log", xlabel="Clusters before the merge, outliers included")
    _plain_numbers(axes.xaxis)
    if clusters[-1] < 1000:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    return figure


def _leaf_order(tree: Outline) -> list[int]:
    leaves = len(tree.leaf_sizes)
    order, waiting = [], [leaves + len(tree.links) - 1]
    while waiting:
        node = waiting.pop()
        if node < leaves:
            order.append(node)
        else:
            waiting += reversed(tree.links[node - leaves][:2])
    return order


def _height_axis(axes: Axes, heights: np.ndarray, metrics: dict[str, Any]) -> float:
    """Scale the axis and mark the cut on it. Returns the height at which zero is drawn."""
    cut, area = metrics["cut_height"], metrics["safe_area"]
    marked = np.array([*heights, cut, *(area or ())])
    top = float(marked.max()) or 1
    anchor = min(cut, top) if not area or np.isclose(area[0] / area[1], 0, atol=1e-7) else area[0]
    lowest = float(marked[marked > anchor * DEEPEST].min(initial=top))
    floor = lowest / 2 if top > LINEAR_SPAN * lowest else 0
    if floor:
        axes.set(yscale="log", ylim=(floor, top * 1.5))
        _plain_numbers(axes.yaxis)
    else:
        axes.set_ylim(-0.01 * top, top * 1.05)
    axes.set_ylabel("Merge height")
    if area:
        name = "Safe area" if metrics["clear_gap"] else "Widest gap (not clear)"
        axes.axhspan(max(area[0], floor), area[1], color="#009e73", alpha=0.13, lw=0, label=name)
        axes.axhline(metrics["lambda"], color="#009e73", lw=1, label=f"λ = {metrics['lambda']:.4g}")
    axes.axhline(max(cut, floor), color="#d55e00", lw=1, ls="--", label=f"Cut at {cut:.4g}")
    return floor


def _plain_numbers(axis: Any) -> None:
    # Matplotlib writes logarithmic ticks as $10^3$, and dollar signs are plain text here.
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())
