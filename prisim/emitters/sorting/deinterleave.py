"""From a recording's pulses to an emitter for each."""

from typing import Any

import numpy as np
import polars as pl

from prisim.emitters.sorting.labels import label_emitters
from prisim.errors import InputError
from prisim.pulses.columns import Header
from prisim.pulses.fields import AOA, STABLE_MEASURES, TIME
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import read_columns
from prisim.pulses.recording import Recording
from prisim.pulses.units import infer_full_turn

LARGEST = 1e100  # leaves room for squares and products


def read_for_sorting(source: Any, layout: PulseLayout) -> Recording:
    """Times only help to join channels, so they may be absent, or left out for want of a unit."""
    header = Header(source, layout)
    measures = header.find_all(STABLE_MEASURES)
    time = header.find_time() if measures else header.require_time()
    if measures and time and not time.factor and time.name in header.table.numeric_columns:
        header.table.notify(f"{time.ask_for_unit()} Until then it is left out.")
        time = None
    return read_columns(header, time, measures, None).require_one()


def find_sorting_columns(pulses: pl.DataFrame) -> dict[str, str]:
    """The column that holds each of rf, pw and aoa, with its unit or without."""
    return {
        field.key: name
        for field in STABLE_MEASURES
        for name in (field.name, field.bare_name)
        if name in pulses.columns
    }


def deinterleave(pulses: pl.DataFrame) -> np.ndarray:
    """A label for each of a `Recording`'s pulses: 0 is the busiest emitter, and -1 a stray."""
    names = find_sorting_columns(pulses)
    columns = {key: pulses[name].to_numpy() for key, name in names.items()}
    for key, values in columns.items():
        if max(-values.min(), values.max()) >= LARGEST:
            raise InputError(f"{names[key]} has values beyond {LARGEST:g}. Correct or remove them.")
    if names.get(AOA.key) == AOA.bare_name:
        columns[AOA.key] = columns[AOA.key] * (360 / infer_full_turn(columns[AOA.key]))
    toa_us = pulses[TIME.name].to_numpy() if TIME.name in pulses.columns else None
    return label_emitters(columns, toa_us, len(pulses))
