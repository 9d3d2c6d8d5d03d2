"""A sliding PRI: a sawtooth through the squared intervals, whose ramp may bend."""

from functools import partial

import numpy as np

from prisim.estimation.curve_profile import measure_curve, tabulate_pri
from prisim.estimation.curve_search import ROUNDS, TimedCurve, search_frequencies, search_windows
from prisim.estimation.curves import OVERHANG, Curve, fit_robustly
from prisim.estimation.fit import Fit

RESET_TRIES, RESET_ROUNDS = 3, 3  # moves of the reset, and rounds between: few, as it starts close
BENT_TERMS, MIN_BEND_INLIERS = 4, 30  # a cubic, which would fit the noise of fewer inliers
MIN_BEND_NOISE = 0.003  # of the slope: a straight ramp that fits better leaves no bend to find
MIN_BEND_LLR = 10  # the price of two more terms: lower finds slighter bends, and false ones
ADJOINING_REACHES = 1.6  # under one interval, which is 2: no pulse was lost at the reset
ROUNDING_SIGMAS = 4  # a period further from a whole number is left as it was measured


def fit_slide(toa_us: np.ndarray, shape: int) -> Fit | None:
    timed = search_windows(toa_us, partial(_fit_sawtooth, shape))
    return measure_curve(toa_us, _round_period(timed)) if timed else None


def _fit_sawtooth(shape: int, times: np.ndarray, intervals: np.ndarray) -> Curve:
    curve = search_frequencies(shape, times, intervals, fit_robustly)
    reaches = intervals / intervals.sum() * curve.cycles / 2
    for _ in range(RESET_TRIES):
        curve = fit_robustly(curve, times, intervals, RESET_ROUNDS)
        reset = _locate_reset(curve, reaches)
        curve = curve.move_reset(reset)
        if abs(reset) < OVERHANG / 2:
            break
    inliers = curve.share * len(intervals)
    if inliers > MIN_BEND_INLIERS and curve.noise > MIN_BEND_NOISE * abs(curve.terms[1]):
        bent = fit_robustly(curve, times, intervals, ROUNDS, BENT_TERMS)
        if (bent.likelihood - curve.likelihood) * len(intervals) > MIN_BEND_LLR:
            return bent.move_reset(_locate_reset(bent, reaches))
    return curve


def _locate_reset(curve: Curve, reaches: np.ndarray) -> float:
    """The change point, in turns, that parts the inliers at a ramp's end from those at its start.

    Each interval lasts from its turn − its reach to its turn + its reach.
    """
    turns, inliers = curve.turns, curve.weights > 0.5
    near = np.flatnonzero(inliers & (np.abs(turns - 0.5) > 0.5 - OVERHANG - reaches))
    if not len(near):
        return 0
    near = near[np.argsort((turns[near] + 0.5) % 1)]
    at_end, reaches = turns[near] > 0.5, reaches[near]
    edges = turns[near] + np.where(at_end, reaches - 1, -reaches)
    cut = int(np.argmax(np.cumsum(np.append(0, np.where(at_end, 1, -1)))))
    end, start = max(cut - 1, 0), min(cut, len(near) - 1)
    longer = end if reaches[end] > reaches[start] else start
    if edges[start] - edges[end] < ADJOINING_REACHES * reaches[longer]:
        # The longest intervals mark the reset best, since few spoilt ones pass for them.
        meeting = (at_end == at_end[longer]) & (np.abs(edges - edges[longer]) < reaches[longer])
        return float(edges[meeting].mean())
    # The gap is split so that as many pulses were lost on either side.
    return float(np.average(edges[[end, start]], weights=reaches[[start, end]]))


def _round_period(timed: TimedCurve) -> TimedCurve:
    """Give a ramp a whole number of pulses, if noise leaves its reset in that much doubt."""
    curve, duration_us, _ = timed
    pri_us, _, numbers = tabulate_pri(timed)
    pulses_per_turn = duration_us / curve.cycles * (1 / pri_us[-1] - 1 / pri_us[0])
    missing = round(numbers[-1]) - numbers[-1]
    if abs(missing) * numbers[-1] < ROUNDING_SIGMAS * curve.noise * abs(pulses_per_turn):
        return timed._replace(curve=curve.move_reset(missing / pulses_per_turn))
    return timed
