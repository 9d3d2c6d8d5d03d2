"""What was understood of a pulse file, as plain values."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.columns import Column, Header
from prisim.pulses.fields import MEASURES
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import note_missing_units, note_precision, read_columns
from prisim.pulses.recording import Recordings

MAX_RECORDINGS_SHOWN = 12


def summarise(source: Any, layout: PulseLayout) -> dict[str, Any]:
    """As far as the file can be read. `error` says what stopped the reading, if anything did."""
    header = Header(source, layout)
    table, measures = header.table, header.find_all(MEASURES)
    columns = filter(None, [header.find_time(), *measures])
    summary = {"file": table.source, **table.form, **_map_columns(header, columns)}
    error = None
    try:
        recordings = read_columns(header, header.require_time(), measures, header.find_label())
        note_missing_units(recordings)
        summary |= _map_columns(header, recordings.stored) | _count(recordings)
        # In the file's own unit, which helps to tell what that is.
        time, stored = next(iter(recordings.stored.items()))
        ranges = _find_ranges(recordings.measures)
        summary["ranges"] = _find_ranges({time.read_as: stored}) | ranges
        summary |= _summarise_times(recordings)
        summary["ranges"] |= ranges
    except InputError as problem:
        error = str(problem)
    return summary | {"notices": table.notices, "error": error}


def _map_columns(header: Header, columns: Iterable[Column]) -> dict[str, Any]:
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
    roles = dict.fromkeys(header.find_recording_keys(), "recording")
    if label := header.find_label():
        roles[label] = "label"
    no_unit = dict.fromkeys(("unit", "unit_from", "factor"))
    used += [{"column": name, "read_as": role, **no_unit} for name, role in roles.items()]
    names = {each["column"] for each in used}
    return {"columns": used, "ignored": [n for n in header.table.columns if n not in names]}


def _count(recordings: Recordings) -> dict[str, Any]:
    labels = recordings.labels
    return {
        "pulses": int(recordings.ends[-1]),
        "recordings": len(recordings),
        "first_recordings": recordings.names[:MAX_RECORDINGS_SHOWN] if len(recordings) > 1 else [],
        "labels": None if labels is None else labels.drop_nulls().n_unique(),
    }


def _find_ranges(columns: dict[str, pl.Series]) -> dict[str, dict[str, Any]]:
    floats = {name: values.cast(pl.Float64) for name, values in columns.items()}
    return {
        name: {"min": values.min(), "median": values.median(), "max": values.max()}
        for name, values in floats.items()
    }


def _summarise_times(recordings: Recordings) -> dict[str, Any]:
    times = {}
    if len(recordings) == 1:
        note_precision(only := recordings.require_one())
        times["toa_us"] = only.pulses["toa_us"]
    pri_us = np.concatenate([recording.pri_us for recording in recordings], dtype=np.float64)
    if len(pri_us):
        times["interval_us"] = pl.Series(pri_us)
    return {
        "duration_us": float(pri_us.sum()),
        "repeated_times": int(np.count_nonzero(pri_us == 0)),
        "time_step_us": float(recordings.time_steps_us.max()),
        "ranges": _find_ranges(times),
    }
