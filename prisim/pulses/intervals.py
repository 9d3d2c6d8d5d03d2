"""Users' sequences of intervals, checked and without their pauses."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from prisim.compiling import kernel
from prisim.errors import InputError
from prisim.pulses.sequences import Sequences

# An interval this many times the usual long one is a pause between sweeps, not a PRI.
PAUSE_RATIO = 100
# Wide of any PRI in µs, and narrow enough for sums and ratios in float32.
LEAST_US, MOST_US = 1e-12, 1e18


def check_sequences(sequences: Any, shortest: int) -> Sequences:
    """From a 2-D array, a list of 1-D arrays, or a mapping whose keys name them in messages."""
    if isinstance(sequences, str | bytes) or not hasattr(sequences, "__len__"):
        raise InputError("sequences must be a 2-D array, or a list of 1-D arrays, of intervals.")
    keys = list(sequences) if isinstance(sequences, Mapping) else None

    def name(row: int) -> str:
        return str(keys[row]) if keys else f"Sequence {row}"

    with np.errstate(over="ignore"):
        flat = _flattened(sequences if keys is None else list(sequences.values()), name)
    if (flat.lengths < shortest).any():
        row = int(np.argmax(flat.lengths < shortest))
        raise InputError(
            f"{name(row)} has {flat.lengths[row]:,} intervals, too few to classify: this model "
            f"learnt from {shortest:,} or more. Record for longer."
        )
    doubtful = np.flatnonzero(_needs_a_look(*flat))
    if not len(doubtful):
        return flat
    rows = np.split(flat.pri_us, flat.offsets[1:-1])
    for row in doubtful.tolist():
        rows[row] = _without_pauses(name(row), rows[row])
    return Sequences.of(rows)


def _flattened(sequences: Any, name: Callable[[int], str]) -> Sequences:
    if not len(sequences):
        return Sequences(np.empty(0, np.float32), np.zeros(1, np.int64))
    if getattr(sequences, "ndim", 1) == 2 or len(getattr(sequences, "shape", ())) == 2:
        block = _numbers("The array", sequences)
        offsets = block.shape[1] * np.arange(len(block) + 1)
        return Sequences(np.require(block, requirements=["C", "W"]).ravel(), offsets)
    rows = [_numbers(name(row), values) for row, values in enumerate(sequences)]
    for row, values in enumerate(rows):
        if values.ndim != 1:
            raise InputError(
                f"{name(row)} is not a 1-D array of intervals. Pass one sequence as [pri_us]."
            )
    return Sequences.of(rows)


def _numbers(name: str, values: Any) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float32)
    except (TypeError, ValueError):
        raise InputError(f"{name} holds something other than numbers.") from None


@kernel
def _needs_a_look(pri_us: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Which sequences have an impossible interval, or may have a pause."""
    doubtful = np.zeros(len(offsets) - 1, np.bool_)
    for row in range(len(doubtful)):
        values = pri_us[offsets[row] : offsets[row + 1]]
        # Floats without a sign are ordered as their bits are, and integer maxima vectorise.
        bits = values.view(np.uint32)
        top = np.uint32(0)
        for place in range(len(bits)):
            top = max(top, bits[place])
        longest = np.uint32(top).view(np.float32)
        floor, long_ones = np.float32(longest / PAUSE_RATIO), 0
        for place in range(len(values)):
            long_ones += values[place] > floor
        doubtful[row] = not LEAST_US <= longest <= MOST_US or long_ones < len(values) / 20
    return doubtful


def _without_pauses(name: str, pri_us: np.ndarray) -> np.ndarray:
    if not (sound := (pri_us >= 0) & (pri_us <= MOST_US)).all():
        place = sound.argmin()
        raise InputError(f"{name}: interval {place} is {pri_us[place]}, which is no duration.")
    if pri_us.max() < LEAST_US:
        raise InputError(f"{name}: all of its pulses have the same time.")
    return pri_us[pri_us <= PAUSE_RATIO * np.quantile(pri_us[pri_us > 0], 0.95, method="lower")]
