"""The figures of an evaluation. Each takes the `classifiers` part of `metrics.json`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from prisim.report.page import plot_style

Scores = dict[str, dict[str, Any]]
WIDTH = 10  # inches


def percent_range(bounds: list[float]) -> str:
    return f"{100 * bounds[0]:g}–{100 * bounds[1]:g}%"


def panels(count: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    rows, columns = -(-count // columns), min(count, columns)
    figure = Figure(figsize=(min(WIDTH, 4.2 * columns), rows * height))
    return figure, [figure.add_subplot(rows, columns, panel + 1) for panel in range(count)]


def plot_accuracies(axes: Axes, places: Any, points: list[dict[str, Any]], **style: Any) -> None:
    low, middle, high = (np.array([p[key] for p in points]) for key in ("low", "accuracy", "high"))
    axes.errorbar(places, middle, np.abs([middle - low, high - middle]), markersize=4, **style)
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _accuracy_curves(scores: Scores, part: str, tick: Callable[[Any], str], label: str) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.6))
    axes = figure.add_subplot()
    for key, own in scores.items():
        name = f"{key} ({len(own['classes'])} classes)"
        plot_accuracies(axes, range(len(own[part])), own[part], marker="o", capsize=3, label=name)
    axes.set_xticks(range(len(own[part])), [tick(point) for point in own[part]])
    axes.set(xlabel=label, ylabel="Accuracy")
    axes.grid(axis="y", alpha=0.3)
    figure.legend(loc="outside right upper")
    return figure


@plot_style
def accuracy_against_noise(scores: Scores) -> Figure:
    label = "Missing and spurious pulses"
    return _accuracy_curves(scores, "bands", lambda point: percent_range(point["band"]), label)


@plot_style
def accuracy_against_length(scores: Scores) -> Figure:
    label = "Intervals in the sequence"
    return _accuracy_curves(scores, "lengths", lambda point: f"{point['length']:,}", label)


def _heat_map(axes: Axes, shades: np.ndarray, texts: Any, columns: Any, rows: Any) -> None:
    """`shades` run from 0 to 1."""
    axes.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1)
    for (row, column), shade in np.ndenumerate(shades):
        colour = "white" if shade > 0.55 else "black"
        place = column + 0.5, row + 0.5
        axes.text(*place, texts[row][column], ha="center", va="center", color=colour, size=7.5)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, size=8)
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows, size=8)


@plot_style
def confusion_matrices(scores: Scores) -> Figure:
    shown = [(k, s) for k, own in scores.items() for s in ("train", "test") if s in own]
    figure, all_axes = panels(len(shown), 2, 2.9)
    for axes, (key, split) in zip(all_axes, shown, strict=True):
        counts, names = np.array(scores[key][split]["confusion"]), list(scores[key]["classes"])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        _heat_map(axes, shares, [[n or "" for n in row] for row in counts], names, names)
        axes.invert_yaxis()
        title = f"{key}, {split}: {scores[key][split]['accuracy']:.2%}"
        axes.set(title=title, xlabel="Predicted", ylabel="True")
    return figure


@plot_style
def noise_maps(scores: Scores) -> Figure:
    figure, all_axes = panels(len(scores), 2, 3)
    for axes, (key, own) in zip(all_axes, scores.items(), strict=True):
        cells = {(*c["spurious_rate"], *c["missing_rate"]): c["accuracy"] for c in own["noise_map"]}
        rows, columns = sorted({cell[:2] for cell in cells}), sorted({cell[2:] for cell in cells})
        grid = np.array([[cells.get(row + column, np.nan) for column in columns] for row in rows])
        errors = 1 - grid
        _heat_map(
            axes,
            errors / max(np.nanmax(errors), 0.01),
            [["" if np.isnan(share) else f"{100 * share:.1f}" for share in row] for row in grid],
            *([percent_range(list(bounds)) for bounds in side] for side in (columns, rows)),
        )
        axes.set(title=f"{key}: accuracy (%)", xlabel="Missing pulses", ylabel="Spurious pulses")
    return figure


@plot_style
def training_curves(scores: Scores) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.3))
    for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for number, (key, own) in enumerate(scores.items()):
            history = pl.DataFrame(own["history"])
            if len(history) > 1:
                colour = f"C{number}"
                axes.plot(history["epoch"], history[f"train_{measure}"], ":", color=colour)
                validation = history[f"validation_{measure}"]
                label = key if measure == "loss" else None
                axes.plot(history["epoch"], validation, color=colour, label=label)
                axes.plot(own["best_epoch"], validation[own["best_epoch"] - 1], "o", color=colour)
        axes.set(xlabel="Epoch", ylabel=measure.capitalize())
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside right upper")
    return figure


@plot_style
def example_sequences(examples: pl.DataFrame) -> Figure:
    rows = examples.sort("modulation", maintain_order=True).to_dicts()
    figure, all_axes = panels(len(rows), 4, 1.65)
    for axes, row in zip(all_axes, rows, strict=True):
        axes.plot(row["pri_us"][:2000], ".", markersize=1.5, rasterized=True)
        title = row["modulation"]
        if row["missing_rate"] is not None and row["spurious_rate"] is not None:
            title += f": {row['missing_rate']:.0%} missing, {row['spurious_rate']:.0%} spurious"
        axes.set_title(title, size=8)
        axes.set_ylim(0, 1.1 * max(row["pri_us"][:2000]) or 1)
        axes.tick_params(labelsize=7)
    figure.supxlabel("Interval", size=9)
    figure.supylabel("PRI (µs)", size=9)
    return figure
