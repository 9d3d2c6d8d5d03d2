"""Splitting pulses wherever a column's density has a valley. It needs no scale."""

import math

import numpy as np

from prisim.compiling import kernel
from prisim.emitters.sorting.space import Space

# Among n points, a valley's log-likelihood ratio must exceed this plus log n. Uniform noise, the
# worst case, does so less than once in 1,000 times.
LEAST_LLR = 9.0
LEAST_DEPTH = 1.5  # the lower peak's density over the valley's: a shallow dip parts no emitters
FEWEST_GAPS_IN_PEAK = 4


@kernel
def compare_rates(count: float, size: float, other_count: float, other_size: float) -> float:
    """The Poisson log-likelihood ratio (LLR) that the first rate is the higher; 0 if it is not.

    It is Σ observed·log(observed / expected), half the G statistic. A size is the length, volume
    or number of trials in which a count was made.
    """
    if count * other_size <= other_count * size:
        return 0.0
    pooled = (count + other_count) / (size + other_size)
    llr = count * math.log(count / (size * pooled))
    if other_count > 0:
        llr += other_count * math.log(other_count / (other_size * pooled))
    return llr


def split_at_valleys(points: np.ndarray, space: Space) -> list[np.ndarray]:
    """The rows of each part, halved recursively until every part is unimodal in every column."""
    parts, pending = [], [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        own, best_llr, halves = points[rows], LEAST_LLR + math.log(len(rows)), []
        for column in range(points.shape[1]):
            values, order = space.sort_column(own, column)
            llr, cut = _scan_for_valley(values, np.empty(len(rows)), np.empty(len(rows)))
            if llr > best_llr:
                best_llr, halves = llr, [rows[order[:cut]], rows[order[cut:]]]
        pending += halves
        if not halves:
            parts.append(rows)
    return parts


@kernel
def _scan_for_valley(values: np.ndarray, left: np.ndarray, right: np.ndarray) -> tuple[float, int]:
    """The LLR of the clearest valley among sorted values, and how many lie below it.

    A multiscale scan statistic on the spacings: a run of `valley` gaps is compared with the
    tightest run of `peak` gaps on either side. `left` and `right` are work space. O(n log n).
    """
    n, best_llr, start, stop = len(values), 0.0, 0, 0
    peak = FEWEST_GAPS_IN_PEAK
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
                llr = compare_rates(float(peak), 1.0, float(valley), widest)
                if llr > best_llr:
                    best_llr, start, stop = llr, place, place + valley
        peak += peak // 2
    # Cut in the sparsest quarter of the valley, to keep clear of a wide valley's slopes.
    run, widest, cut = max(1, (stop - start) // 4), 0.0, 0
    for at in range(start, stop - run + 1):
        if values[at + run] - values[at] > widest:
            widest, cut = values[at + run] - values[at], at + (run + 1) // 2
    return best_llr, cut
