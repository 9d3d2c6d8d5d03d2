"""`prisim classify`: the modulation of one emitter's recordings."""

import logging
from pathlib import PurePath
from typing import Annotated, Any

from typer import Option

from prisim.cli.options import AsJson, ModelRun
from prisim.cli.output import print_json, print_table
from prisim.cli.pulse_options import PulsePath, reads_pulses
from prisim.errors import InputError
from prisim.pulses.layout import PulseLayout

PICTURES = (".png", ".svg", ".pdf")

logger = logging.getLogger("prisim")


@reads_pulses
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
    *,
    layout: PulseLayout,
) -> None:
    """Name the PRI modulation of each recording in a file, and estimate its parameters."""
    if plot is not None and PurePath(plot).suffix.lower() not in PICTURES:
        raise InputError(f"--plot takes a file that ends in {', '.join(PICTURES)}, not {plot}.")
    from prisim.api.single_emitter import read_single_emitter
    from prisim.pulses.reader import read_sequences

    sequences = (read_sequences if one_emitter else read_single_emitter)(file, layout)
    # Only now, so that a bad file is refused without waiting for torch.
    from prisim.api.estimation import fit

    estimates, judged = fit(sequences, model)
    rows = [
        {"sequence": name} | row
        for name, row in zip(sequences, estimates.iter_rows(named=True), strict=True)
    ]
    if plot is not None:
        from prisim.report.pattern import write_patterns
        from prisim.storage.location import Location

        write_patterns(Location.of(plot), rows, judged)
    if as_json:
        print_json(rows)
    else:
        print_table([_in_brief(row) for row in rows])
    if any(row["modulation"] == "unknown" for row in rows):
        logger.info(
            "An unknown train may be several emitters. Given RF, pulse width or angle, "
            "`prisim analyze` separates them."
        )


def _in_brief(row: dict[str, Any]) -> dict[str, Any]:
    from prisim.api.estimation import describe

    shown = ("sequence", "modulation", "confidence", "intervals")
    return {name: row[name] for name in shown} | {"parameters": describe(row)}
