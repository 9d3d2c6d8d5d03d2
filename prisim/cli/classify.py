"""`prisim classify`: the modulation of one emitter's recordings."""

from typing import Annotated, Any

from typer import Option

from prisim.cli.options import AsJson, ModelRun, PulsePath
from prisim.cli.output import print_json, print_table
from prisim.pulses.layout import BY_NAME, PulseLayout


def classify(
    file: PulsePath,
    model: ModelRun = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw the fitted pattern: .png, .svg or .pdf.")
    ] = None,
    one_emitter: Annotated[
        bool, Option("--one-emitter", help="Do not check the pulses for several emitters.")
    ] = False,
    as_json: AsJson = False,
    layout: PulseLayout = BY_NAME,
) -> None:
    """Name the PRI modulation of each recording in a file, and estimate its parameters."""
    from prisim.workflows.classifying.recordings import classify_file

    rows = classify_file(file, layout, model, plot, one_emitter)
    if as_json:
        print_json(rows)
    else:
        print_table([_in_brief(row) for row in rows])


def _in_brief(row: dict[str, Any]) -> dict[str, Any]:
    from prisim.estimation.description import describe

    shown = ("sequence", "modulation", "confidence", "intervals")
    return {name: row[name] for name in shown} | {"parameters": describe(row)}
