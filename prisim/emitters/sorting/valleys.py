"""Splitting pulses wherever a column's density has a valley. It needs no scale."""

import math

import numpy as np

from prisim.compiling import kernel
from prisim.emitters.sorting.space import Space

# With the log of the count: what flat noise, the worst case, reaches about once in 1,000 times.
LEAST_EVIDENCE = 9.0
LEAST_DEPTH = 1.5  # the lower peak's density over the valley's
FEWEST_IN_PEAK = 4


@kernel
def excess(count: float, room: float, other_count: float, other_room: float) -> float:
    """The log likelihood ratio that `count` in `room` is denser than the other; 0 if it is not."""
    if count * other_room <= other_count * room:
        return 0.0
    pooled = (count + other_count) / (room + other_room)
    evidence = count * math.log(count / (room * pooled))
    if other_count > 0:
        evidence += other_count * math.log(other_count / (other_room * pooled))
    return evidence


def split_at_valleys(points: np.ndarray, space: Space) -> list[np.ndarray]:
    """The rows of each part, such that every part has a single peak in every column."""
    parts, pending = [], [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        own, most, halves = points[rows], LEAST_EVIDENCE + math.log(len(rows)), []
        for column in range(points.shape[1]):
            values, order = space.in_order(own, column)
            evidence, place = _clearest_valley(values, np.empty(len(rows)), np.empty(len(rows)))
            if evidence > most:
                most, halves = evidence, [rows[order[:place]], rows[order[place:]]]
        pending += halves
        if not halves:
            parts.append(rows)
    return parts


@kernel
def _clearest_valley(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[float, int]:
    """The evidence for the clearest valley of sorted values, and how many lie below it.

    A run of gaps is compared with the tightest run on either side, for runs of all lengths.
    `left` and `right` are room to work in. O(n log n).
    """
    n, most, start, stop = len(values), 0.0, 0, 0
    peak = FEWEST_IN_PEAK
    while 2 * peak + 1 < n:
        before = after = math.inf
        for at in range(peak, n):
            left[at] = before = min(before, values[at] - values[at - peak])
            back = n - 1 - at
            right[back] = after = min(after, values[back + peak] - values[back])
        for valley in (1, peak // 4, peak):
            widest, place = 0.0, 0
            for at in range(peak, n - peak - valley):
                ratio = (values[at + valley] - values[at]) / max(left[at], right[at + valley])
                if widest < ratio < math.inf:
                    widest, place = ratio, at
            if widest * peak > LEAST_DEPTH * valley:
                evidence = excess(float(peak), 1.0, float(valley), widest)
                if evidence > most:
                    most, start, stop = evidence, place, place + valley
        peak += peak // 2
    # The sparsest quarter of the valley, so that the cut keeps clear of a wide valley's slopes.
    run, widest, cut = max(1, (stop - start) // 4), 0.0, 0
    for at in range(start, stop - run + 1):
        if values[at + run] - values[at] > widest:
            widest, cut = values[at + run] - values[at], at + (run + 1) // 2
    return most, cut
