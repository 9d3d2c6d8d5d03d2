"""Sorting (value, key) pairs at nearly the speed of NumPy's SIMD sort of plain integers."""

import numpy as np

from prisim.clustering.engine.kernel_options import kernel
from prisim.clustering.engine.lanes import prefetch

_SHORT_RUN = 48
_LOOK_AHEAD = 24
_MAGNITUDE = (1 << 63) - 1


def sort_pairs(values: np.ndarray, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted copies of float64 `values` and their int64 `keys`: by value, then by key.

    Each value's leading bits and its position are sorted as one integer. Runs whose leading
    bits agree are then put right.
    """
    position_bits = len(values).bit_length()
    packed = np.empty(len(values), np.int64)
    _pack(values.view(np.int64), position_bits, packed)
    packed.sort()
    sorted_values, sorted_keys = np.empty_like(values), np.empty_like(keys)
    _gather(packed, position_bits, values, keys, sorted_values, sorted_keys)
    stop = 0
    while stop < len(values):
        start, stop = _sort_short_runs(packed, position_bits, sorted_values, sorted_keys, stop)
        run_values, run_keys = sorted_values[start:stop], sorted_keys[start:stop]
        if (run_values == run_values[:1]).all():
            run_keys.sort()
        else:
            order = np.lexsort((run_keys, run_values))
            run_values[:], run_keys[:] = run_values[order], run_keys[order]
    return sorted_values, sorted_keys


@kernel
def _pack(bits: np.ndarray, position_bits: int, packed: np.ndarray) -> None:
    for position in range(len(bits)):
        magnitude = bits[position] & _MAGNITUDE
        ordered = -magnitude if bits[position] < 0 else magnitude
        packed[position] = (ordered >> position_bits << position_bits) | position


@kernel
def _gather(
    packed: np.ndarray,
    position_bits: int,
    values: np.ndarray,
    keys: np.ndarray,
    sorted_values: np.ndarray,
    sorted_keys: np.ndarray,
) -> None:
    mask = (1 << position_bits) - 1
    for rank in range(len(packed)):
        coming = packed[min(rank + _LOOK_AHEAD, len(packed) - 1)] & mask
        prefetch(values, coming)
        prefetch(keys, coming)
        position = packed[rank] & mask
        sorted_values[rank], sorted_keys[rank] = values[position], keys[position]


@kernel
def _sort_short_runs(
    packed: np.ndarray, position_bits: int, values: np.ndarray, keys: np.ndarray, start: int
) -> tuple[int, int]:
    """Sort runs by insertion from `start` on, up to the first long one, whose range it returns."""
    while start < len(packed):
        stop = start + 1
        while stop < len(packed) and (packed[stop] ^ packed[start]) >> position_bits == 0:
            stop += 1
        if stop - start > _SHORT_RUN:
            return start, stop
        for at in range(start + 1, stop):
            value, key = values[at], keys[at]
            while at > start and (value, key) < (values[at - 1], keys[at - 1]):
                values[at], keys[at] = values[at - 1], keys[at - 1]
                at -= 1
            values[at], keys[at] = value, key
        start = stop
    return start, start
