"""The page that shows a nightly series over time."""

import numpy as np
from matplotlib.figure import Figure

from prisim.evaluation.statistics import accuracy
from prisim.report.evaluation_figures import plot_accuracies
from prisim.report.page import plot_style, write_page
from prisim.runs.series import Night, Series

MAX_TICKS = 12


def write_history_page(series: Series) -> None:
    """Nights that overlap both write the page, so draw until it shows every record."""
    shown: list[Night] | None = None
    while (nights := series.nights()) != shown:
        stored = series.runs.names()
        write_page(
            series.page,
            "history.html",
            name=series.folder.name,
            nights=nights,
            champion=series.champion(),
            stored=stored,
            undecided=[name for name in stored if name not in {night.name for night in nights}],
            trend=_trend(nights),
        )
        shown = nights


@plot_style
def _trend(nights: list[Night]) -> Figure:
    figure = Figure(figsize=(10, 3.6))
    axes = figure.add_subplot(ylabel="Accuracy on the night's fresh data")
    for role, offset, line in (("challenger", -0.04, "o"), ("champion", 0.04, "s-")):
        tallies = {n: tally for n, night in enumerate(nights) if (tally := getattr(night, role))}
        points = [accuracy(tally.correct, tally.count) for tally in tallies.values()]
        plot_accuracies(axes, np.array(list(tallies)) + offset, points, fmt=line, label=role)
    promoted = np.flatnonzero([night.decision == "promoted" for night in nights])
    winners = [nights[n].challenger.accuracy for n in promoted]
    axes.plot(promoted - 0.04, winners, "*", markersize=13, color="C2", label="promoted", zorder=3)
    ticks = range(0, len(nights), -(-len(nights) // MAX_TICKS) or 1)
    axes.set_xticks(ticks, [nights[tick].name for tick in ticks], rotation=20, ha="right")
    axes.set_xlim(-0.5, len(nights) - 0.5)
    figure.legend(loc="outside right upper")
    return figure
