"""What each interval says: its value, whether others agree with it, and what it may have been.

Values are in octaves about the pattern's centre, so nothing depends on the PRI's scale.
"""

from typing import Any

import numpy as np

from prisim.classifiers.prinet.arithmetic import (
    f32,
    kernel_part,
    log2,
    magnitude,
    signed_magnitude,
    zoomed,
)

MAX_INTERVALS = 2048
REACH = 16  # neighbours on each side with which an interval is compared
LOWEST, OCTAVES, BINS_PER_OCTAVE = -10, 16, 256  # about the mean interval
MARGIN = 2  # octaves at each end of the histogram that only look-ups reach
FINE, MEDIUM, BROAD, WHOLE = 1, 5, 14, 64  # half-widths in bins: 0.3%, 1.4%, 4% and 19%

# The rows of `channels`. In the last two, which are scratch, octaves are not yet scaled.
(
    VALUE,
    ZOOM,
    SUM,
    REPAIRED_ZOOM,
    FINE_DENSITY,
    DENSITY,
    SUM_DENSITY,
    STEP,
    DOUBLE_STEP,
    BEND,
    REPAIRED_STEP,
    RECURRENCE,
    PAIR_RECURRENCE,
    REPAIR,
    SUPPORT,
    PRESENT,
    OCTAVE,
    REPAIRED,
) = range(18)
CHANNELS = OCTAVE


@kernel_part
def new_channels() -> np.ndarray:
    """Interval `i` is in column `REACH + i`."""
    return np.zeros((REPAIRED + 1, MAX_INTERVALS + 2 * REACH + 1), np.float32)


@kernel_part
def fill_channels(relative: np.ndarray, channels: np.ndarray) -> tuple[float, float]:
    """From intervals over their mean. Returns the pattern's centre and spread, in octaves."""
    count = len(relative) - 1  # the last only completes the sums and differences
    octave, summed = channels[OCTAVE, REACH:], channels[SUM, REACH:]
    following = relative[1:]
    for i in range(count + 1):
        octave[i] = _clipped_octave(relative[i])
    for i in range(count):
        summed[i] = _clipped_octave(relative[i] + following[i])
    below = _cumulative_histogram(octave[:count])
    _repair(below, channels, count)
    centre, spread = _centre_and_spread(below, octave[:count], channels[DENSITY, REACH:])
    _compare_with_neighbours(channels, count)
    _differentiate(relative, channels, count)
    _scale(channels, count, centre, spread)
    return centre, spread


@kernel_part
def _clipped_octave(relative: float) -> np.float32:
    return min(max(log2(relative), f32(LOWEST + MARGIN)), f32(LOWEST + OCTAVES - MARGIN))


@kernel_part
def _bin(octave: float | np.float32) -> np.uint32:
    return np.uint32((octave - f32(LOWEST)) * f32(BINS_PER_OCTAVE))


@kernel_part
def _near(below: np.ndarray, place: int, half_width: int) -> float:
    return below[np.uint32(place + half_width)] - below[np.uint32(place - half_width - 1)]


@kernel_part
def _cumulative_histogram(octave: np.ndarray) -> np.ndarray:
    counts = np.zeros(OCTAVES * BINS_PER_OCTAVE, np.int32)
    for i in range(len(octave)):
        counts[_bin(octave[i])] += 1
    below, total = np.empty(len(counts), np.float32), 0
    for place in range(len(counts)):
        total += counts[place]
        below[place] = total
    return below


@kernel_part
def _repair(below: np.ndarray, channels: np.ndarray, count: int) -> None:
    """Take the commonest of the interval, its sum with a neighbour, its half and its third."""
    octave, summed = channels[OCTAVE, REACH:], channels[SUM, REACH:]
    fine, medium = channels[FINE_DENSITY, REACH:], channels[DENSITY, REACH:]
    sum_density, kind = channels[SUM_DENSITY, REACH:], channels[REPAIR, REACH:]
    repaired = channels[REPAIRED, REACH:]
    earlier_sum, earlier_odds = f32(0), f32(0)
    for i in range(count):
        place, sum_place = _bin(octave[i]), _bin(summed[i])
        fine[i] = _near(below, place, FINE) - f32(1)
        medium[i] = _near(below, place, MEDIUM) - f32(1)
        sum_density[i] = _near(below, sum_place, MEDIUM)
        best, odds, how = octave[i], _near(below, place, BROAD), f32(0)
        sum_odds = f32(0.35) * _near(below, sum_place, BROAD)
        half_odds = f32(0.7) * _near(below, place - BINS_PER_OCTAVE, BROAD)
        third_odds = f32(0.5) * _near(below, place - 406, BROAD)
        best, how = (summed[i], f32(-1)) if sum_odds > odds else (best, how)
        odds = max(odds, sum_odds)
        best, how = (earlier_sum, f32(-0.5)) if earlier_odds > odds else (best, how)
        odds = max(odds, earlier_odds)
        best, how = (octave[i] - f32(1), f32(0.5)) if half_odds > odds else (best, how)
        odds = max(odds, half_odds)
        best, how = (octave[i] - f32(1.58496), f32(1)) if third_odds > odds else (best, how)
        repaired[i], kind[i] = best, how
        earlier_sum, earlier_odds = summed[i], sum_odds
    repaired[count] = repaired[count - 1]


@kernel_part
def _centre_and_spread(
    below: np.ndarray, octave: np.ndarray, density: np.ndarray
) -> tuple[Any, Any]:
    """Of the most crowded stretch of values, where the untouched intervals are."""
    centre, most = f32(0), f32(0)
    for place in range(MARGIN * BINS_PER_OCTAVE, len(below) - MARGIN * BINS_PER_OCTAVE, 16):
        crowd = _near(below, place, WHOLE)
        if crowd > most:
            centre, most = f32(place / BINS_PER_OCTAVE + LOWEST), crowd
    spread = f32(0)
    for _ in range(2):
        total, first, second = f32(1e-6), f32(0), f32(0)
        for i in range(len(octave)):
            offset = octave[i] - centre
            weight = density[i] * density[i] + f32(0.01) if abs(offset) < f32(0.5) else f32(0)
            total += weight
            first += weight * offset
            second += weight * offset * offset
        centre += first / total
        spread = np.sqrt(max(second / total - (first / total) ** 2, f32(0)))
    return centre, spread + f32(0.002)


@kernel_part
def _compare_with_neighbours(channels: np.ndarray, count: int) -> None:
    """How closely the interval recurs, alone and with the next, and how many nearby are like it."""
    octaves = channels[OCTAVE]
    for place in range(REACH):
        octaves[place] = octaves[REACH + count + 1 + place] = 99
    here, following = octaves[REACH:], octaves[REACH + 1 :]
    alone, paired = channels[RECURRENCE, REACH:], channels[PAIR_RECURRENCE, REACH:]
    support = channels[SUPPORT, REACH:]
    for i in range(count):
        alone[i], paired[i], support[i] = 4, 4, 0
    for lag in range(1, REACH + 1):
        before, after = octaves[REACH - lag :], octaves[REACH + lag :]
        next_before, next_after = before[1:], after[1:]
        for i in range(count if lag > 1 else 0):
            back, ahead = abs(here[i] - before[i]), abs(here[i] - after[i])
            alone[i] = min(alone[i], back, ahead)
        for i in range(count if lag > 1 else 0):
            back = max(abs(here[i] - before[i]), abs(following[i] - next_before[i]))
            ahead = max(abs(here[i] - after[i]), abs(following[i] - next_after[i]))
            paired[i] = min(paired[i], back, ahead)
        for i in range(count if lag <= REACH // 2 else 0):
            back, ahead = abs(here[i] - before[i]), abs(here[i] - after[i])
            support[i] += f32(0.004) / (f32(0.04) + back) + f32(0.004) / (f32(0.04) + ahead)


@kernel_part
def _differentiate(relative: np.ndarray, channels: np.ndarray, count: int) -> None:
    octave, following = channels[OCTAVE, REACH:], channels[OCTAVE, REACH + 1 :]
    earlier = channels[OCTAVE, REACH - 1 :]
    step, double_step = channels[STEP, REACH:], channels[DOUBLE_STEP, REACH:]
    for i in range(count):
        step[i] = signed_magnitude(following[i] - octave[i])
    for i in range(count):
        double_step[i] = signed_magnitude(following[i] - earlier[i])
    repaired, next_repaired = channels[REPAIRED, REACH:], channels[REPAIRED, REACH + 1 :]
    repaired_step = channels[REPAIRED_STEP, REACH:]
    for i in range(count):
        repaired_step[i] = signed_magnitude(next_repaired[i] - repaired[i])
    # Of the intervals themselves, not of their logarithms: it is 0 along a linear slide.
    bend, middle, last = channels[BEND, REACH + 1 :], relative[1:], relative[2:]
    for i in range(count - 1):
        bend[i] = signed_magnitude((relative[i] + last[i]) / (middle[i] + f32(1e-6)) - f32(2))


@kernel_part
def _scale(channels: np.ndarray, count: int, centre: float, spread: float) -> None:
    """Bring each channel between -1 and 1."""
    rows = channels[:, REACH:]
    for i in range(count):
        rows[VALUE, i] = (rows[OCTAVE, i] - centre) * f32(1 / 3)
    for source, target in ((OCTAVE, ZOOM), (REPAIRED, REPAIRED_ZOOM)):
        octave, zoom = channels[source, REACH:], channels[target, REACH:]
        for i in range(count):
            zoom[i] = zoomed(octave[i] - centre, spread)
    summed, present = channels[SUM, REACH:], channels[PRESENT, REACH:]
    for i in range(count):
        summed[i], present[i] = (summed[i] - centre) * f32(1 / 3), 0.5
    share = f32(128 / count)
    for row in (FINE_DENSITY, DENSITY, SUM_DENSITY):
        density = channels[row, REACH:]
        for i in range(count):
            density[i] = log2(f32(1) + share * density[i]) * f32(1 / 7)
    for row in (RECURRENCE, PAIR_RECURRENCE):
        distance = channels[row, REACH:]
        for i in range(count):
            distance[i] = f32(1.6) * magnitude(distance[i]) - f32(0.8)
