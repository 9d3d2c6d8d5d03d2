"""Peaks among scattered values: where they are, how wide, and how far above chance."""

import math

import numpy as np
from scipy.special import kl_div

from prisim.compiling import kernel

PEAK_SEPARATION = 1.75  # half-widths: a nearer window is mostly the flank of the same peak
MIN_NOISE = 3e-4  # of the mean interval, since even a flawless train is rounded
NOISE_SAMPLE = 4096  # intervals: more would cost time, and σ is needed only roughly
MAX_STEP = 0.3  # of the shorter of two neighbours: a larger step is a switch or a lost pulse
START_SIGMA, START_SHARE = 0.005, 0.5  # of the EM, whose σ is a share of the mean interval
EM_ROUNDS, EM_TOLERANCE = 40, 0.01  # it ends sooner once σ changes by less than this share
MIN_WEIGHT, WIDENING = 2, 1.5  # a Gaussian that holds no more values is widened, not measured
NEGLIGIBLE_SIGMAS = 6  # a Gaussian is 10⁻⁸ of its peak there, so further values are skipped


def find_peaks(
    ascending: np.ndarray, half_width: float, min_size: float = 1, max_peaks: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """The means and sizes of the fullest windows of ± `half_width`, fullest first.

    A box-kernel density estimate with non-maximum suppression, in O(values × `max_peaks`).
    """
    centres, sizes = np.empty(max_peaks), np.empty(max_peaks)
    scratch = np.empty((3, len(ascending)), np.int64)
    found = _fill_peaks(ascending, float(half_width), float(min_size), scratch, centres, sizes)
    return centres[:found], sizes[:found]


@kernel
def _fill_peaks(
    values: np.ndarray,
    half_width: float,
    min_size: float,
    scratch: np.ndarray,
    centres: np.ndarray,
    sizes: np.ndarray,
) -> int:
    firsts, counts, crowded = scratch[0], scratch[1], scratch[2]
    first = stop = candidates = 0
    for place in range(len(values)):
        while values[first] < values[place] - half_width:
            first += 1
        while stop < len(values) and values[stop] <= values[place] + half_width:
            stop += 1
        firsts[place], counts[place], crowded[candidates] = first, stop - first, place
        candidates += stop - first >= min_size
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
            kept += abs(values[crowded[candidate]] - centres[found]) > PEAK_SEPARATION * half_width
        candidates = kept
        found += 1
    return found


def find_modal_pri(pri_us: np.ndarray, tolerance: float) -> float:
    """The interval, in µs, that most others are within a share `tolerance` of."""
    return math.exp(find_peaks(np.log(np.sort(pri_us)), tolerance)[0][0])


def compute_poisson_llr(count: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    """The Poisson log-likelihood ratio n ln(n/μ) − n + μ of counts n above their means μ, or 0."""
    return kl_div(np.maximum(count, by_chance), by_chance)


def estimate_noise(pri_us: np.ndarray) -> float:
    """The σ, in µs, of intervals about their level, from the steps between neighbours."""
    pri_us = pri_us[:NOISE_SAMPLE]
    steps_us, mean_us = np.diff(pri_us), pri_us.mean()
    small_us = steps_us[np.abs(steps_us) < MAX_STEP * np.minimum(pri_us[1:], pri_us[:-1])]
    return max(_fit_peak_width(small_us / mean_us) / math.sqrt(2), MIN_NOISE) * mean_us


@kernel
def _fit_peak_width(values: np.ndarray) -> float:
    """EM for the σ of a Gaussian about 0, over a uniform background within ± `MAX_STEP`."""
    sigma, share = START_SIGMA, START_SHARE
    for _ in range(EM_ROUNDS):
        background = (1 - share) / share * sigma * math.sqrt(2 * math.pi) / (2 * MAX_STEP)
        total = squares = 0.0
        for value in values:
            if abs(value) < NEGLIGIBLE_SIGMAS * sigma:
                density = math.exp(-0.5 * (value / sigma) ** 2)
                weight = density / (density + background)
                total += weight
                squares += weight * value * value
        before = sigma
        sigma = math.sqrt(squares / total) if total > MIN_WEIGHT else WIDENING * sigma
        share = (total + 1) / (len(values) + 2)  # Laplace's rule keeps it off 0 and 1.
        if abs(sigma - before) < EM_TOLERANCE * sigma or not MIN_NOISE < sigma < MAX_STEP / 2:
            break
    return sigma
