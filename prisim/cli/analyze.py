"""`prisim analyze`: from a file of interleaved pulses to its emitters."""

from pathlib import PurePath
from typing import Annotated, Any

from typer import Option

from prisim.cli.options import AsJson, ModelRun, PulsePath
from prisim.cli.output import print_result
from prisim.pulses.layout import BY_NAME, PulseLayout

# Of each emitter, on a terminal. The files and --json hold the rest.
SHOWN = ("rf_mhz", "rf", "pw_us", "pw", "aoa_deg", "modulation", "confidence")


def analyze(
    file: PulsePath,
    out: Annotated[
        str | None, Option(metavar="DIR", help="An empty folder. Default: a new one in runs/.")
    ] = None,
    model: ModelRun = None,
    as_json: AsJson = False,
    layout: PulseLayout = BY_NAME,
) -> None:
    """Sort a file's pulses by emitter, then classify and measure each one's modulation."""
    from prisim.workflows.emitters.analysis import AnalysisJob

    name = PurePath(file).stem[:60] or "analysis"
    fields = {"name": name, "data": file, "layout": layout, "model": model}
    result = AnalysisJob.parse(fields, "prisim analyze").run(out)
    if not as_json:
        result["emitters"] = [_in_brief(emitter) for emitter in result["emitters"]]
    print_result(result, as_json)


def _in_brief(emitter: dict[str, Any]) -> dict[str, Any]:
    shown = {name: emitter[name] for name in ("emitter", "pulses", *SHOWN) if name in emitter}
    for name in shown.keys() & {"rf_mhz", "rf"}:
        lowest, *others = emitter[name.replace("rf", "rf_channels")]
        span = f" to {others[-1]:.6g} ({len(others) + 1})" if others else ""
        shown[name] = f"{lowest:.6g}{span}"
    return shown | {"parameters": emitter["note"] or emitter["description"]}
