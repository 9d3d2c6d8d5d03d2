"""The search that slides and wobbles share: periodogram, Hough transform, then robust fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from prisim.estimation.curves import Curve, fit_robustly
from prisim.estimation.hough import guess_curve
from prisim.estimation.periodogram import propose_cycles

WINDOW = 2048  # intervals that are fitted at first: more would cost time
SLOW_CYCLES, WHOLE_LIKELIHOOD = 3, 0.3  # with fewer, all are fitted: kept unless so much worse
SHORT_WINDOW, FAST_CYCLES = 200, 12  # with more, a wandering phase may fit only a short window
SHORT_MARGIN = 0.1  # in likelihood, since fewer intervals are easier to fit
MIN_SHARE, LOOSE_SHARE, SURE_SHARE = 0.1, 0.2, 0.3  # of inliers: any curve gets some by chance
LOOSE_NOISE = 0.08  # of the swing: a noisier curve may be wrong, and is worth the time for others
SAMPLE, ROUNDS = 300, 12  # intervals and rounds in which rivals are compared: more cost time
MAX_RIVALS, RIVAL_LLR = 3, 0.6  # rivals with a lower share of the best Hough score are not fitted
DIVISORS = np.arange(2, 5)  # the harmonics that a deep curve is taken for
MIN_COHERENCE, MIN_DIVIDED_CYCLES = 0.3, 0.7  # less of either shows a slower cycle by chance


class TimedCurve(NamedTuple):
    curve: Curve
    duration_us: float  # of the window that was fitted
    unit_us: float  # its median interval


def search_windows(
    toa_us: np.ndarray, fit_curve: Callable[[np.ndarray, np.ndarray], Curve]
) -> TimedCurve | None:
    """Apply `fit_curve(times, intervals)` to as much of the recording as suits its cycle."""

    def fit_first(count: int) -> TimedCurve:
        ends_us, pri_us = toa_us[1 : count + 1], np.diff(toa_us[: count + 1])
        unit_us = float(np.median(pri_us))
        curve = fit_curve((ends_us - pri_us / 2) / ends_us[-1] - 0.5, pri_us / unit_us)
        return TimedCurve(curve, ends_us[-1], unit_us)

    best = fit_first(WINDOW)
    if len(toa_us) > WINDOW + 1 and best.curve.cycles < SLOW_CYCLES:
        whole = fit_first(len(toa_us))
        best = whole if whole.curve.likelihood > WHOLE_LIKELIHOOD * best.curve.likelihood else best
    if len(toa_us) > 2 * SHORT_WINDOW and best.curve.cycles > FAST_CYCLES and _is_loose(best.curve):
        short = fit_first(SHORT_WINDOW)
        best = short if short.curve.likelihood > best.curve.likelihood + SHORT_MARGIN else best
    return best if best.curve.cycles > 0 and best.curve.share > MIN_SHARE else None


def search_frequencies(
    shape: int, times: np.ndarray, intervals: np.ndarray, refine: Callable[..., Curve]
) -> Curve:
    """The likeliest curve, of guesses that `refine(curve, times, intervals, rounds)` improves."""
    logs, some = np.log(intervals), slice(None, None, len(times) // SAMPLE + 1)
    sample = np.ascontiguousarray(times[some]), np.ascontiguousarray(intervals[some])
    first, *others = propose_cycles(times, logs)
    first_llr, guess = guess_curve(shape, times, logs, first)
    best = refine(guess, *sample, ROUNDS)
    if not _is_loose(best) and best.share >= SURE_SHARE and not _find_subharmonics(best, *sample):
        return best

    def choose(guesses: list[Curve]) -> Curve:
        curves = [best, *(refine(each, *sample, ROUNDS) for each in guesses)]
        return max(curves, key=lambda curve: curve.likelihood)

    rivals = [guess_curve(shape, times, logs, cycles) for cycles in others]
    rivals.sort(key=lambda rival: -rival[0])
    min_llr = RIVAL_LLR * max([first_llr, *(llr for llr, _ in rivals)])
    best = choose([guess for llr, guess in rivals[:MAX_RIVALS] if llr > min_llr])
    slower = _find_subharmonics(best, *sample)
    return choose([guess_curve(shape, times, logs, cycles)[1] for cycles in slower])


def _is_loose(curve: Curve) -> bool:
    swing = np.abs(curve.terms[1:3]).max() / 2
    return bool(curve.noise > LOOSE_NOISE * swing or curve.share < LOOSE_SHARE)


def _find_subharmonics(curve: Curve, times: np.ndarray, intervals: np.ndarray) -> list[float]:
    """Each `cycles / n` for which the inliers keep to one cycle in n, by their phase coherence.

    The lower part of a deep curve fits a curve that is twice as fast, in every other cycle.
    """
    inliers = times[fit_robustly(curve, times, intervals, rounds=1).weights > 0.5]
    cycles = curve.cycles / DIVISORS
    sums = np.abs(np.exp(2j * np.pi * np.outer(cycles, inliers)).sum(axis=1))
    return cycles[(sums > MIN_COHERENCE * len(inliers)) & (cycles > MIN_DIVIDED_CYCLES)].tolist()
