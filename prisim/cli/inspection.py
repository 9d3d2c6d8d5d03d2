"""`prisim inspect`: how a pulse file is read."""

from typing import Any

from prisim.cli.options import AsJson, PulsePath
from prisim.cli.output import print_json, print_result, print_table
from prisim.errors import InputError
from prisim.pulses.layout import PulseLayout


def inspect(file: PulsePath, layout: PulseLayout, as_json: AsJson = False) -> None:
    """Show what is understood of a pulse file: its columns, units and ranges."""
    from prisim.pulses.inspection import summarise

    summary = summarise(file, layout)
    (print_json if as_json else _print_summary)(summary)
    if summary["error"]:
        raise InputError(summary["error"])


def _print_summary(summary: dict[str, Any]) -> None:
    from prisim.tables.cells import listed

    single = {
        name: listed(value) or None if isinstance(value, list) else _figure(value)
        for name, value in summary.items()
        # Notices and the error go to standard error.
        if name not in ("columns", "ranges", "notices", "error")
    }
    print_result(single, as_json=False)
    ranges = [{"field": name} | own for name, own in summary.get("ranges", {}).items()]
    for rows in filter(None, (summary["columns"], ranges)):
        print()
        print_table([{k.replace("_", " "): _figure(v) for k, v in row.items()} for row in rows])


def _figure(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:,.9g}"
    return f"{value:,}" if isinstance(value, int) else value
