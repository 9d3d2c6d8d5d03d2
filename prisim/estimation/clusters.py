"""Where values crowd together, and how tightly, among others that are scattered."""

import math

import numpy as np

from prisim.compiling import kernel

# Of the mean interval. Flawless trains need some tolerance too, for rounding.
LEAST_NOISE = 3e-4


def peaks(
    ascending: np.ndarray, reach: float, least: float = 1, most: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The centres and sizes of the `most` largest groups within ± `reach`, largest first."""
    centres, sizes = np.empty(most), np.empty(most)
    scratch = np.empty((3, len(ascending)), np.int64)
    found = _fill_peaks(ascending, float(reach), float(least), scratch, centres, sizes)
    return centres[:found], sizes[:found]


@kernel
def _fill_peaks(
    values: np.ndarray,
    reach: float,
    least: float,
    scratch: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
) -> int:
    firsts, counts, crowded = scratch[0], scratch[1], scratch[2]
    first = stop = candidates = 0
    for place in range(len(values)):
        while values[first] < values[place] - reach:
            first += 1
        while stop < len(values) and values[stop] <= values[place] + reach:
            stop += 1
        firsts[place], counts[place], crowded[candidates] = first, stop - first, place
        candidates += stop - first >= least
    found = 0
    while candidates and found < len(centres):
        best = crowded[0]
        for candidate in range(candidates):
            if counts[crowded[candidate]] > counts[best]:
                best = crowded[candidate]
        total = 0.0
        for place in range(firsts[best], firsts[best] + counts[best]):
            total += values[place]
        centres[found], sizes[found] = total / counts[best], counts[best]
        kept = 0
        for candidate in range(candidates):
            crowded[kept] = crowded[candidate]
            kept += abs(values[crowded[candidate]] - centres[found]) > 1.75 * reach
        candidates = kept
        found += 1
    return found


def commonest(pri_us: np.ndarray, tolerance: float) -> float:
    """The interval that most others are within a share `tolerance` of."""
    return math.exp(peaks(np.log(np.sort(pri_us)), tolerance)[0][0])


def level_noise(pri_us: np.ndarray) -> float:
    """The σ of intervals about their level, from neighbours that share one."""
    pri_us = pri_us[:4096]
    steps, mean_us = np.diff(pri_us), pri_us.mean()
    close = steps[np.abs(steps) < 0.3 * np.minimum(pri_us[1:], pri_us[:-1])]
    return max(_core_width(close / mean_us) / math.sqrt(2), LEAST_NOISE) * mean_us


@kernel
def _core_width(values: np.ndarray) -> float:
    """EM for the σ of a Gaussian about 0, over an even background within ± 0.3."""
    sigma, share = 0.005, 0.5
    for _ in range(40):
        background = (1 - share) / share * sigma * math.sqrt(2 * math.pi) / 0.6
        total = squares = 0.0
        for value in values:
            if abs(value) < 6 * sigma:
                density = math.exp(-0.5 * (value / sigma) ** 2)
                weight = density / (density + background)
                total += weight
                squares += weight * value * value
        before = sigma
        sigma = math.sqrt(squares / total) if total > 2 else 1.5 * sigma
        share = (total + 1) / (len(values) + 2)
        if abs(sigma - before) < 0.01 * sigma or not LEAST_NOISE < sigma < 0.15:
            break
    return sigma
