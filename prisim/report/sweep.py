"""The report of a sweep: an evaluation of the winner, after the trials that it beat."""

import json
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from prisim.report.evaluation import write_evaluation_report
from prisim.report.evaluation_figures import WIDTH, panels
from prisim.report.page import COLOURS, plot_style
from prisim.runs.run import Run

STYLES = {"winner": COLOURS[1], "completed": COLOURS[0], "stopped": COLOURS[-1]}


def write_sweep_report(run: Run) -> None:
    sweep = run.metrics.read_json()["sweep"]
    trials = [
        trial | ({"ending": "winner"} if trial["trial"] == sweep["winner"] else {})
        for trial in sweep["trials"]
        if trial["ending"] != "diverged"
    ]
    figures = {"trials": _curves(trials), "effects": _effects(trials, run.spec["search"]["space"])}
    write_evaluation_report(run, "sweep.html", figures)


def _legend(figure: Figure) -> None:
    handles, labels = figure.axes[0].get_legend_handles_labels()
    once = dict(zip(labels, handles, strict=True))
    figure.legend(once.values(), once, loc="outside right upper")


@plot_style
def _curves(trials: list[dict[str, Any]]) -> Figure:
    figure = Figure(figsize=(WIDTH, 3.4))
    axes = figure.add_subplot(xlabel="Epoch", ylabel="Validation accuracy")
    for trial in trials:
        curve, ending = trial["curve"], trial["ending"]
        axes.plot(range(1, len(curve) + 1), curve, ".-", color=STYLES[ending], label=ending)
        axes.annotate(trial["trial"], (len(curve), curve[-1]), (5, -3), textcoords="offset points")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure)
    return figure


@plot_style
def _effects(trials: list[dict[str, Any]], space: dict[str, Any]) -> Figure:
    figure, all_axes = panels(len(space), 2, 3)
    for axes, (key, given) in zip(all_axes, space.items(), strict=True):
        if isinstance(given, list):
            names = [json.dumps(value, separators=(",", ":")).strip('"') for value in given]
            slanted = sum(map(len, names)) > 35
            axes.set_xticks(
                range(len(names)), names, rotation=15 * slanted, ha="right" if slanted else "center"
            )
            axes.set_xlim(-0.5, len(names) - 0.5)
        elif "log_uniform" in given:
            axes.set_xscale("log")
        for trial in trials:
            value, ending = trial["values"][key], trial["ending"]
            place = given.index(value) if isinstance(given, list) else value
            axes.plot(place, trial["validation_accuracy"], "o", color=STYLES[ending], label=ending)
        axes.set(xlabel=key, ylabel="Best validation accuracy")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure)
    return figure
