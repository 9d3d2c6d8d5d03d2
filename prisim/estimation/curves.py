"""A periodic curve through intervals, and its robust fit when many of them are spoilt.

The curve is the interval's square against the time of its middle, which needs no count of lost
pulses. A linear slide is then exactly a sawtooth, and a wobble is close to a sine. Here `times`
run from −½ to ½, `intervals` are in units of their median, and a turn is one cycle.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from prisim.compiling import kernel
from prisim.estimation.peaks import MIN_NOISE, NEGLIGIBLE_SIGMAS

SINE, RISING, FALLING = 0, 1, -1
OVERHANG = 0.2  # of a turn: how far a ramp is tried past each end, until its ends are known
OUTLIER_DENSITY = 0.5  # spoilt intervals are taken to be uniform over two median intervals
MIN_INTERVAL = 0.01  # a curve is cut off here, before its square root fails
DAMPING, RIDGE = 1e-4, 1e-12  # since one ramp alone does not tell its slope from its period
MAX_CYCLES_STEP = 0.15  # in one round, as the linearisation holds for only a part of a turn
NOISE_TOLERANCE, CYCLES_TOLERANCE = 0.01, 0.002  # the fit ends once σ and the cycles move less


class Curve(NamedTuple):
    """At each time, the curve is at turn `phase + cycles × time`."""

    shape: int
    phase: float
    cycles: float
    terms: np.ndarray  # of 1, sin, cos, sin 2, … of the turn; for a ramp, of powers of 2 × turn − 1
    noise: float  # the σ of the inliers
    share: float = 0.4  # of the intervals that are inliers: a cautious guess until it is fitted
    likelihood: float = 0  # the mean log-likelihood ratio of an interval, against all being spoilt
    turns: np.ndarray = np.empty(0)  # of each interval, in the last round of the fit
    weights: np.ndarray = np.empty(0)  # the probability that each was an inlier

    def move_reset(self, turn: float) -> "Curve":
        """The same ramp, with its reset at `turn`: a Taylor shift of its polynomial."""
        terms = self.terms.tolist()
        for first in range(len(terms) - 1):
            for power in range(len(terms) - 2, first - 1, -1):
                terms[power] += 2 * turn * terms[power + 1]
        return self._replace(phase=self.phase - turn, terms=np.array(terms))

    def compute_squares(self, turns: np.ndarray) -> np.ndarray:
        if self.shape != SINE:
            return polynomial.polyval(2 * turns - 1, self.terms)
        angles = 2 * np.pi * np.outer(turns, np.arange(1, len(self.terms) // 2 + 1))
        return self.terms[0] + np.sin(angles) @ self.terms[1::2] + np.cos(angles) @ self.terms[2::2]


def fit_robustly(
    curve: Curve, times: np.ndarray, intervals: np.ndarray, rounds: int, terms: int = 0
) -> Curve:
    """EM for Gaussian inliers among uniform outliers, with at least so many `terms`.

    Each round weights the intervals and takes one damped Gauss-Newton step: O(intervals × terms²).
    """
    solution = np.zeros(max(terms, len(curve.terms)) + 1)
    solution[: len(curve.terms)], solution[-1] = curve.terms, curve.cycles
    state, found = np.array([curve.noise, curve.share, 0]), np.empty((2, len(times)))
    scratch, is_sine = np.empty((len(solution) + 1, len(solution) + 1)), curve.shape == SINE
    for _ in range(rounds):
        noise, cycles = state[0], solution[-1]
        _run_em_round(times, intervals, is_sine, curve.phase, solution, state, scratch, found)
        steady = abs(state[0] - noise) < NOISE_TOLERANCE * noise
        if steady and abs(solution[-1] - cycles) < CYCLES_TOLERANCE:
            break
    return Curve(curve.shape, curve.phase, solution[-1], solution[:-1], *state.tolist(), *found)


@kernel
def _run_em_round(
    times: np.ndarray,
    intervals: np.ndarray,
    is_sine: bool,
    phase: float,
    solution: np.ndarray,
    state: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    """Improve `solution` (terms, cycles) and `state` (noise, share, likelihood)."""
    size, noise, share = len(solution), state[0], state[1]
    # `scratch` holds the normal equations, and below them one interval's derivatives and residual.
    row = scratch[size]
    for first in range(size):
        for second in range(size + 1):
            scratch[first, second] = 0
    odds = share / (1 - share) / (noise * math.sqrt(2 * math.pi)) / OUTLIER_DENSITY
    total = squares = likelihood = 0.0
    for place in range(len(times)):
        turn = phase + solution[-1] * times[place]
        turn -= math.floor(turn)
        slope, row[0], square = 0.0, 1.0, solution[0]
        if is_sine:
            sine, cosine = math.sin(2 * math.pi * turn), math.cos(2 * math.pi * turn)
            s, c = sine, cosine
            for term in range(1, size - 1, 2):
                row[term], row[term + 1] = s, c
                square += solution[term] * s + solution[term + 1] * c
                slope += math.pi * (term + 1) * (solution[term] * c - solution[term + 1] * s)
                s, c = s * cosine + c * sine, c * cosine - s * sine
        else:
            # Near the reset, an interval belongs to the end of the ramp that it is nearer to.
            if not OVERHANG < turn < 1 - OVERHANG:
                at_end = (intervals[place] ** 2 > solution[0]) == (solution[1] > 0)
                turn += int(at_end) - int(turn > 0.5)
            for term in range(1, size - 1):
                slope += 2 * term * solution[term] * row[term - 1]
                row[term] = row[term - 1] * (2 * turn - 1)
                square += solution[term] * row[term]
        fitted = math.sqrt(square) if square > MIN_INTERVAL**2 else MIN_INTERVAL
        miss = intervals[place] - fitted
        found[0, place], found[1, place] = turn, 0
        if abs(miss) > NEGLIGIBLE_SIGMAS * noise or square <= MIN_INTERVAL**2:
            continue
        ratio = odds * math.exp(-0.5 * (miss / noise) ** 2)
        found[1, place] = weight = ratio / (1 + ratio)
        likelihood += math.log(1 + ratio)
        total += weight
        squares += weight * miss * miss
        row[size - 1], row[size] = slope * times[place], 2 * fitted * miss
        weight /= square
        for first in range(size):
            for second in range(first, size + 1):
                scratch[first, second] += weight * row[first] * row[second]
    state[2] = likelihood / len(times) + math.log(1 - share)
    if total < size + 1:
        return
    # Gaussian elimination is written out, since Numba takes seconds to compile `linalg.solve`.
    for pivot in range(size):
        scratch[pivot, pivot] += DAMPING * scratch[pivot, pivot] + RIDGE
    for pivot in range(size):
        for first in range(pivot + 1, size):
            factor = scratch[pivot, first] / scratch[pivot, pivot]
            for second in range(first, size + 1):
                scratch[first, second] -= factor * scratch[pivot, second]
    for pivot in range(size - 1, -1, -1):
        step = scratch[pivot, size]
        for second in range(pivot + 1, size):
            step -= scratch[pivot, second] * row[second]
        step /= scratch[pivot, pivot]
        if pivot == size - 1 and abs(step) > MAX_CYCLES_STEP:
            step = math.copysign(MAX_CYCLES_STEP, step)
        row[pivot] = step
        solution[pivot] += step
    noise = math.sqrt(squares / (total - size))
    state[0] = noise if noise > MIN_NOISE else MIN_NOISE
    state[1] = total / (len(times) + 1)
