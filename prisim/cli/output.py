"""Printing results."""

import json
from collections.abc import Mapping, Sequence
from typing import Any


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=1, allow_nan=False))


def print_table(rows: Sequence[Mapping[str, Any]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name)) for name in rows[0]), box=None, pad_edge=False)
    for row in rows:
        # Text, so that brackets in a user's names are not taken for markup.
        table.add_row(*(Text(_cell(value)) for value in row.values()))
    # Wide enough that no path is cut short.
    Console(width=1000).print(table)


def print_result(result: Mapping[str, Any], as_json: bool) -> None:
    """Tables first, then single values, ending with where to look."""
    if as_json:
        print_json(result)
        return
    for value in result.values():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            print_table(value)
    last = "report" if "report" in result else "out"
    for name, value in result.items():
        if name not in ("out", "report") and not isinstance(value, list | dict | None):
            print(f"{name.replace('_', ' ')}: {_cell(value)}")
    if last in result:
        print(result[last])


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_cell(inner)}" for name, inner in value.items())
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
