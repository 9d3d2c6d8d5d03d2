"""Estimators of PRI levels' centres and widths, with their variances.

`sorted_us` holds the intervals that lie on levels, and `counts` how many each level has. Times
were rounded to `step_us`, which adds Sheppard's step²/12 to the variance of each.
"""

import math
from typing import NamedTuple

import numpy as np

from prisim.emitters.identification.pri_levels import IQR_SIGMAS

POOLED_INTERVALS = 10  # the weight with which a level's variance is shrunk to that of all levels
EDGE_SOFTNESS = 0.01  # no real bound on the noise is taken as sharper than this share of it
# A level's extremes show a bound only if it has this many intervals and spans this many steps.
FEWEST_FOR_MIDRANGE, LEAST_BOUND_STEPS = 8, 4
MOST_UNIFORM_Z = 4.5  # of the test for uniformity: a lower limit rejects more uniform noise
BAND_ERROR = 0.1  # lost and spurious pulses move a band's quartiles by about this share of σ


class LevelFit(NamedTuple):
    """Each field has an entry for each level. A width is a standard deviation."""

    centre_us: np.ndarray
    centre_variance: np.ndarray
    width_us: np.ndarray
    width_variance: np.ndarray


def fit_levels(sorted_us: np.ndarray, counts: np.ndarray, step_us: float) -> LevelFit:
    """Fit by the midrange where the noise is uniform, and otherwise by the mean."""
    starts = np.cumsum(counts) - counts
    means_us = np.add.reduceat(sorted_us, starts) / counts
    squares = np.add.reduceat((sorted_us - np.repeat(means_us, counts)) ** 2, starts)
    sigma_us = math.sqrt(squares.sum() / (counts - 1).sum())
    fit = _fit_midranges(sorted_us, counts, sigma_us, step_us)
    fit = fit or _fit_moments(means_us, squares, counts, step_us)
    # Rounding widens a level by an amount that depends on where it lies between two ticks.
    return fit._replace(width_variance=fit.width_variance + (step_us**2 / 12 / fit.width_us) ** 2)


def fit_band(pri_us: np.ndarray, step_us: float) -> LevelFit:
    """Fit a train without levels as one band, by its median and interquartile range."""
    low_us, centre_us, high_us = np.quantile(pri_us, [0.25, 0.5, 0.75])
    width_us = max((high_us - low_us) / IQR_SIGMAS, step_us)
    # For a Gaussian, both estimates have a variance of about 1.5σ²/n.
    error_us = width_us * math.sqrt(BAND_ERROR**2 + 1.5 / len(pri_us))
    return LevelFit(*np.array([[centre_us], [error_us**2], [width_us], [error_us**2]]))


def _fit_moments(
    means_us: np.ndarray, squares: np.ndarray, counts: np.ndarray, step_us: float
) -> LevelFit:
    dof = counts - 1
    squares = np.maximum(squares, dof * step_us**2 / 12)
    pooled = squares.sum() / dof.sum()
    centre_variances = (squares + POOLED_INTERVALS * pooled) / (dof + POOLED_INTERVALS) / counts
    # With less noise than a tick, a stagger's rounding errors repeat and do not average out.
    if len(counts) > 1 and pooled <= step_us**2 / 4:
        centre_variances += step_us**2 / 12
    # Widths are compared as logarithms, which are biased low by about 1 / (2·dof).
    widths_us = np.sqrt(squares / dof) * np.exp(0.5 / dof)
    return LevelFit(means_us, centre_variances, widths_us, widths_us**2 / (2 * dof))


def _fit_midranges(
    sorted_us: np.ndarray, counts: np.ndarray, sigma_us: float, step_us: float
) -> LevelFit | None:
    """None unless the noise is uniform within one ±bound. The error then falls as 1/n, not 1/√n.

    The centre is equally likely anywhere within ±(bound − half the range) of the midrange.
    """
    ends = np.cumsum(counts)
    low_us, high_us = sorted_us[ends - counts], sorted_us[ends - 1]
    centres_us, halves_us = (low_us + high_us) / 2, (high_us - low_us) / 2
    bounds_us = halves_us * (counts + 1) / (counts - 1)  # unbiased
    variances = 2 / ((counts - 1.0) * (counts + 2))  # of each bound, relative to its square
    bound_us = np.average(bounds_us, weights=1 / variances)
    resolved = bound_us >= LEAST_BOUND_STEPS * step_us and bounds_us.min() > 0
    if np.median(counts) < FEWEST_FOR_MIDRANGE or not resolved:
        return None
    error_us = bound_us * math.sqrt(1 / np.sum(1 / variances) + EDGE_SOFTNESS**2)
    squares = (sorted_us - np.repeat(centres_us, counts)) ** 2
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2
    # Uniform noise has a kurtosis of 1.8 ± 1.15/√n, and a σ of (1 ± 0.45/√n)·bound/√3.
    misfit = max(abs(kurtosis - 1.8) / 1.15, abs(math.sqrt(3) * sigma_us / bound_us - 1) / 0.45)
    overflows = halves_us.max() > bound_us + 3 * error_us + step_us
    if misfit * math.sqrt(len(sorted_us)) > MOST_UNIFORM_Z or overflows:
        return None
    slack_us = max(bound_us, halves_us.max()) - halves_us
    centre_variances = slack_us**2 / 3 + error_us**2 + step_us**2 / 6
    widths_us = bounds_us / math.sqrt(3)
    width_variances = widths_us**2 * (variances + EDGE_SOFTNESS**2)
    return LevelFit(centres_us, centre_variances, widths_us, width_variances)
