"""Noise mitigation for the baselines: the PRI's course, with lost and spurious pulses ignored."""

from typing import NamedTuple

import numpy as np

from prisim.compiling import kernel
from prisim.pulses.sequences import Sequences

BLOCK = 16  # intervals behind each point of the track
AGREEING = 4  # of them must lie close together
MAX_DEAD_BAND = 0.01  # of the PRI: a larger step is a change, however noisy the sequence


class Track(NamedTuple):
    """One point per block of intervals. Sequence `i` has points `offsets[i]:offsets[i + 1]`."""

    pri_us: np.ndarray
    scatter_us: np.ndarray
    """How far apart the agreeing intervals lie."""
    step: np.ndarray
    """The sign of the change from the point before: 0 within the noise, and at the start."""
    offsets: np.ndarray

    def mean(self, values: np.ndarray) -> np.ndarray:
        """Average a value of each point over each sequence."""
        return np.add.reduceat(values, self.offsets[:-1], dtype=float) / np.diff(self.offsets)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Give each point the value of its sequence."""
        return np.repeat(values, np.diff(self.offsets))

    def earlier(self, values: np.ndarray) -> np.ndarray:
        """The value at the point before; a sequence's first point keeps its own."""
        shifted = np.roll(values, 1)
        shifted[self.offsets[:-1]] = values[self.offsets[:-1]]
        return shifted


def track(sequences: Sequences) -> Track:
    """Untouched intervals agree with each other, while split and merged ones scatter."""
    points = sequences.lengths // BLOCK
    offsets = np.concatenate([[0], np.cumsum(points)])
    starts = np.repeat(sequences.offsets[:-1] - BLOCK * offsets[:-1], points)
    blocks = np.lib.stride_tricks.sliding_window_view(sequences.pri_us, BLOCK)[
        starts + BLOCK * np.arange(offsets[-1])
    ]
    blocks.sort(axis=1)
    pri_us, scatter_us = _tightest(blocks)
    return Track(pri_us, scatter_us, _steps(pri_us, scatter_us, offsets), offsets)


@kernel
def _tightest(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centres, widths = np.empty(len(blocks)), np.empty(len(blocks))
    for index, block in enumerate(blocks):
        first = 0
        widths[index] = np.inf
        for candidate in range(BLOCK - AGREEING + 1):
            width = block[candidate + AGREEING - 1] - block[candidate]
            if width < widths[index] and block[candidate] > 0:
                first, widths[index] = candidate, width
        widths[index] = block[first + AGREEING - 1] - block[first]
        centres[index] = max(block[first : first + AGREEING].mean(), 1e-30)
    return centres, widths


@kernel
def _steps(pri_us: np.ndarray, scatter_us: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    steps = np.zeros(len(pri_us), np.int8)
    for index in range(len(offsets) - 1):
        first, last = offsets[index], offsets[index + 1]
        noise_us = 2 * np.median(scatter_us[first:last])
        for point in range(first + 1, last):
            change = pri_us[point] - pri_us[point - 1]
            if abs(change) > min(noise_us, MAX_DEAD_BAND * pri_us[point]):
                steps[point] = np.sign(change)
    return steps
