"""What was understood of a pulse file, as plain values."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses import reader as pulse_files
from prisim.pulses.columns import Column, PulseColumns, open_pulses
from prisim.pulses.layout import PulseLayout
from prisim.pulses.rows import PulseRows, read_rows

MAX_RECORDINGS_SHOWN = 12


def summarise(path: str | os.PathLike[str], layout: PulseLayout) -> dict[str, Any]:
    """As far as the file can be read. `error` says what stopped the reading, if anything did."""
    chosen = open_pulses(path, layout)
    table = chosen.table
    columns = [column for column in (chosen.time, *chosen.measures) if column]
    summary = {"file": str(table.source), **table.form, **_mapping(chosen, columns)}
    error = None
    try:
        rows = read_rows(chosen)
        summary |= _mapping(chosen, rows.values) | _counts(rows)
        # In the file's own unit, which helps to tell what that is.
        summary["ranges"] = _ranges({rows.time.read_as: rows.values[rows.time]})
        summary["ranges"] |= _ranges(pulse_files.measures(rows))
        summary |= _timing(rows, summary["ranges"])
    except InputError as problem:
        error = str(problem)
    return summary | {"notices": table.notices, "error": error}


def _mapping(chosen: PulseColumns, columns: Iterable[Column]) -> dict[str, Any]:
    used = [
        {
            "column": column.name,
            "read_as": column.read_as,
            "unit": column.unit,
            "unit_from": column.unit_from,
            "factor": column.factor and float(column.factor),
        }
        for column in columns
    ]
    roles = dict.fromkeys(chosen.recording, "recording")
    roles |= {chosen.label: "label"} if chosen.label else {}
    no_unit = dict.fromkeys(("unit", "unit_from", "factor"))
    used += [{"column": name, "read_as": role, **no_unit} for name, role in roles.items()]
    names = {each["column"] for each in used}
    return {"columns": used, "ignored": [n for n in chosen.table.columns if n not in names]}


def _counts(rows: PulseRows) -> dict[str, Any]:
    several = len(rows.names) > 1
    return {
        "pulses": int(rows.ends[-1]),
        "recordings": len(rows.names),
        "first_recordings": rows.names[:MAX_RECORDINGS_SHOWN] if several else [],
        "labels": None if rows.labels is None else rows.labels.n_unique(),
    }


def _ranges(columns: dict[str, pl.Series]) -> dict[str, dict[str, Any]]:
    floats = {name: values.cast(pl.Float64) for name, values in columns.items()}
    return {
        name: {"min": values.min(), "median": values.median(), "max": values.max()}
        for name, values in floats.items()
    }


def _timing(rows: PulseRows, ranges: dict[str, dict[str, Any]]) -> dict[str, Any]:
    times = {}
    if len(rows.names) == 1:
        rows, pulses, _ = pulse_files.one_recording(rows)
        times["toa_us"] = pulses["toa_us"]
    rows = pulse_files.in_time_order(rows)
    pri_us = np.concatenate(pulse_files.intervals(rows))
    if len(pri_us):
        times["interval_us"] = pl.Series(pri_us)
    others = {name: own for name, own in ranges.items() if name != rows.time.read_as}
    return {
        "duration_us": float(pri_us.sum()),
        "repeated_times": int(np.count_nonzero(pri_us == 0)),
        "time_step_us": float(pulse_files.time_steps_us(rows).max()),
        "ranges": _ranges(times) | others,
    }
