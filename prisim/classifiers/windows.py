"""Sequences as rows of one length, for networks with a fixed input size."""

import numpy as np

from prisim.compiling import kernel
from prisim.pulses.sequences import Sequences


@kernel
def fixed_length(values: np.ndarray, offsets: np.ndarray, length: int) -> np.ndarray:
    """The start of each sequence; one that is too short is repeated."""
    rows = np.empty((len(offsets) - 1, length), np.float32)
    for index in range(len(rows)):
        sequence = values[offsets[index] : offsets[index + 1]]
        for start in range(0, length, len(sequence)):
            part = rows[index, start : start + len(sequence)]
            for position in range(len(part)):
                part[position] = sequence[position]
    return rows


def scaled_to_peak(sequences: Sequences, length: int) -> np.ndarray:
    rows = fixed_length(*sequences, length)
    rows /= np.maximum(rows.max(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    return rows
