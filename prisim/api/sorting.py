"""Separating the interleaved emitters of a recording."""

from typing import Any

import numpy as np

from prisim.emitters.sorting.deinterleave import deinterleave, read_for_sorting
from prisim.pulses.layout import PulseLayout
from prisim.tables.table import NoRows


def sort_pulses(pulses: Any, **layout: str | int | None) -> np.ndarray:
    """An emitter for each row of a frame or a file, in its order: 0 is the busiest, -1 a stray.

    It uses whichever of RF, pulse width and angle there are, in any unit, and the arrival times to
    tell a hopping emitter from several. With times alone, all rows are one emitter. Columns are
    found as by `read_pulses`, whose keywords it takes.
    """
    try:
        recording = read_for_sorting(pulses, PulseLayout.from_keywords(layout))
    except NoRows:
        return np.empty(0, np.int32)
    labels = deinterleave(recording.pulses)
    return labels[np.argsort(recording.source_rows, kind="stable")]
