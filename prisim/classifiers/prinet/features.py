"""Four views of a sequence, in one row of bytes whose size does not depend on its length."""

from typing import Any

import numpy as np

from prisim.classifiers.prinet import interval_evidence as intervals
from prisim.classifiers.prinet.arithmetic import (
    as_byte,
    f32,
    kernel,
    kernel_part,
    log2,
    signed_magnitude,
)
from prisim.classifiers.prinet.frame_evidence import CELLS, FRAME_CHANNELS, fill_frames
from prisim.classifiers.prinet.interval_evidence import CHANNELS, MAX_INTERVALS, REACH

# Each view is positions × channels.
DETAIL = (256, CHANNELS)  # the first intervals, one by one
COURSE = (128, 8)  # the whole sequence, a block at a time
FRAMES = (CELLS, FRAME_CHANNELS)
COUNTED = (
    intervals.ZOOM,
    intervals.VALUE,
    intervals.STEP,
    intervals.BEND,
    intervals.PAIR_RECURRENCE,
)
BINS, SCALARS = 40, 3
SIZES = (*(a * b for a, b in (DETAIL, COURSE, FRAMES)), len(COUNTED) * BINS + SCALARS)
ENDS = tuple(np.cumsum(SIZES).tolist())


@kernel
def fill_features(pri_us: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> None:
    channels, buffer = intervals.new_channels(), np.empty(MAX_INTERVALS, np.float32)
    for index in range(len(rows)):
        relative = _over_mean(pri_us[offsets[index] : offsets[index + 1]], buffer)
        centre, spread = intervals.fill_channels(relative, channels)
        count, row = len(relative) - 1, rows[index]
        _fill_detail(channels, count, row[: ENDS[0]].reshape(DETAIL))
        _fill_course(channels, count, row[ENDS[0] : ENDS[1]].reshape(COURSE))
        fill_frames(relative, centre, row[ENDS[1] : ENDS[2]].reshape(FRAMES))
        _fill_totals(channels, count, centre, spread, row[ENDS[2] :])


@kernel_part
def _over_mean(pri_us: np.ndarray, buffer: np.ndarray) -> np.ndarray:
    """A sequence too short to reach every delay is repeated."""
    count = min(len(pri_us), len(buffer))
    total = 1e-30
    for i in range(count):
        total += pri_us[i]
    scale = f32(count / total)
    for i in range(count):
        buffer[i] = pri_us[i] * scale
    for i in range(count, 2 * CELLS):
        buffer[i] = buffer[i - count]
    return buffer[: max(count, 2 * CELLS)]


@kernel_part
def _fill_detail(channels: np.ndarray, count: int, out: np.ndarray) -> None:
    shown = min(count, len(out))
    planar = np.zeros(len(out), np.int8)
    for channel in range(CHANNELS):
        values = channels[channel, REACH:]
        for i in range(shown):
            planar[i] = as_byte(values[i])
        for i in range(len(out)):
            out[i, channel] = planar[i]


@kernel_part
def _fill_course(channels: np.ndarray, count: int, out: np.ndarray) -> None:
    """Each block's best-supported interval, and the mean and scatter of its repaired ones."""
    octave, support = channels[intervals.OCTAVE, REACH:], channels[intervals.SUPPORT, REACH:]
    repaired, density = (
        channels[intervals.REPAIRED_ZOOM, REACH:],
        channels[intervals.DENSITY, REACH:],
    )
    earlier_octave, earlier_mean = octave[0], repaired[0]
    for block in range(len(out)):
        start: Any = np.uint32(block * count // len(out))
        stop = np.uint32(max(start + 1, (block + 1) * count // len(out)))
        best, most = start, f32(-1)
        total, first, second = f32(0), f32(0), f32(0)
        for i in range(start, stop):
            merit = support[i] + density[i]
            best, most = (i, merit) if merit > most else (best, most)
            weight = support[i] + f32(0.02)
            total += weight
            first += weight * repaired[i]
            second += weight * repaired[i] * repaired[i]
        mean = first / total
        out[block, 0] = as_byte(channels[intervals.VALUE, REACH + best])
        out[block, 1] = as_byte(channels[intervals.ZOOM, REACH + best])
        out[block, 2] = as_byte(signed_magnitude(octave[best] - earlier_octave))
        out[block, 3] = as_byte(support[best] - f32(0.6))
        out[block, 4] = as_byte(density[best])
        out[block, 5] = as_byte(mean)
        out[block, 6] = as_byte(f32(3) * np.sqrt(max(second / total - mean * mean, f32(0))))
        out[block, 7] = as_byte(f32(2) * (mean - earlier_mean))
        earlier_octave, earlier_mean = octave[best], mean


@kernel_part
def _fill_totals(
    channels: np.ndarray, count: int, centre: float, spread: float, out: np.ndarray
) -> None:
    """Histograms over the whole sequence; then its length, centre and spread."""
    counts, places = np.zeros(len(COUNTED) * BINS, np.int32), np.empty(count, np.uint32)
    for number, channel in enumerate(COUNTED):
        values = channels[channel, REACH:]
        for i in range(count):
            place = min(max((values[i] + f32(1)) * f32(BINS / 2), f32(0)), f32(BINS - 1))
            places[i] = np.int32(place) + number * BINS
        for i in range(count):
            counts[places[i]] += 1
    for place in range(len(counts)):
        out[place] = as_byte(f32(3) * np.sqrt(f32(counts[place]) / f32(count)) - f32(0.4))
    scalars = out[len(counts) :]
    scalars[0] = as_byte((log2(f32(count)) - 8.5) / 2.5)
    scalars[1] = as_byte(centre / 2)
    scalars[2] = as_byte((log2(spread) + 5.5) / 3.5)
