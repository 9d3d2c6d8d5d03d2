"""A wobbling PRI: a sine through the squared intervals, with harmonics for its exact shape."""

from functools import partial

import numpy as np

from prisim.estimation.curve_profile import measure_curve
from prisim.estimation.curve_search import search_frequencies, search_windows
from prisim.estimation.curves import SINE, Curve, fit_robustly
from prisim.estimation.fit import Fit

MAX_HARMONICS = 5  # more would follow sharper shapes, and more noise
INLIERS_PER_HARMONIC = 8  # with fewer, its two terms would fit the noise
PULSES_PER_HARMONIC = 3  # in a cycle, which keeps the highest below the Nyquist limit of 2
MIN_HARMONIC_CYCLES = 0.9  # with less, harmonics would swing freely in the part that was not seen
FINAL_ROUNDS = 3  # on all the intervals: few, since the fit to a sample of them is close


def fit_wobble(toa_us: np.ndarray) -> Fit | None:
    timed = search_windows(toa_us, _fit_sine)
    if not timed or not (fit := measure_curve(toa_us, timed)):
        return None
    min_us, max_us = fit.values["min_pri_us"], fit.values["max_pri_us"]
    return Fit(fit.values | {"amplitude": (max_us - min_us) / (max_us + min_us)}, fit.ideal)


def _fit_sine(times: np.ndarray, intervals: np.ndarray) -> Curve:
    refine = partial(_fit_harmonics, intervals.sum())
    curve = search_frequencies(SINE, times, intervals, refine)
    return refine(curve, times, intervals, FINAL_ROUNDS)


def _fit_harmonics(
    duration: float, curve: Curve, times: np.ndarray, intervals: np.ndarray, rounds: int
) -> Curve:
    """A robust fit with as many harmonics as there are pulses for. A plain sine is fitted first."""
    if len(curve.terms) == 3:
        curve = fit_robustly(curve, times, intervals, rounds)
        if curve.cycles < MIN_HARMONIC_CYCLES:
            return curve
    period = duration / curve.cycles / np.sqrt(abs(curve.terms[0]))
    inliers = curve.share * len(times)
    harmonics = min(inliers / INLIERS_PER_HARMONIC, period / PULSES_PER_HARMONIC, MAX_HARMONICS)
    return fit_robustly(curve, times, intervals, rounds, 1 + 2 * int(max(harmonics, 1)))
