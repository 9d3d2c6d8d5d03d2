"""Fitting a periodic curve to intervals, many of which are spoilt.

The curve is the interval's square against the time of its middle, which needs no count of lost
pulses. A linear slide is then exactly a sawtooth, and a wobble is close to a sine.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial

from prisim.compiling import kernel
from prisim.estimation.clusters import LEAST_NOISE, peaks

SINE, RISING, FALLING = 0, 1, -1
OVERHANG = 0.2  # of a cycle: how far a ramp is tried past each end, until its ends are known

_BANDS = np.array([0.025, 0.08, 0.25, 0.8])  # of the interval's logarithm, in the periodograms
_DEPTHS = np.geomspace(0.008, 1.25, 13)  # half the range of that logarithm
_BINS = np.minimum(_DEPTHS / 6, 0.08)  # intervals within two of these vote for one curve
_PHASES, _PHASE_STEP = 64, 4
_VOTERS = 200
_LOG_RANGE = 2.5
_SIDES = np.array([-1, 1])[:, None, None]


def _shapes(wave: np.ndarray) -> np.ndarray:
    """The logarithm at each depth and phase, twice round, in bins."""
    return np.log1p(np.tanh(2 * _DEPTHS)[:, None] * np.tile(wave, 2)) / 2 / _BINS[:, None]


_TURNS = (np.arange(_PHASES) + 0.5) / _PHASES
_SHAPES = {
    SINE: _shapes(np.sin(2 * np.pi * _TURNS)),
    RISING: _shapes(2 * _TURNS - 1),
    FALLING: _shapes(1 - 2 * _TURNS),
}


class Curve(NamedTuple):
    """Times run from −½ to ½, at turn `phase + cycles × time`. Intervals are about 1."""

    shape: int
    phase: float
    cycles: float
    terms: np.ndarray
    """Of 1, sin, cos, sin 2, … of the turn; or, for a ramp, of the powers of 2 × turn − 1."""
    noise: float
    share: float = 0.4
    """Of the intervals that are on the curve."""
    likelihood: float = 0
    """For each interval, against its being spoilt."""

    def starting_at(self, turn: float) -> "Curve":
        """The same ramp, with its reset moved to `turn`."""
        terms = self.terms.tolist()
        for first in range(len(terms) - 1):
            for power in range(len(terms) - 2, first - 1, -1):
                terms[power] += 2 * turn * terms[power + 1]
        return self._replace(phase=self.phase - turn, terms=np.array(terms))

    def squares(self, turns: np.ndarray) -> np.ndarray:
        if self.shape != SINE:
            return polynomial.polyval(2 * turns - 1, self.terms)
        angles = 2 * np.pi * np.outer(turns, np.arange(1, len(self.terms) // 2 + 1))
        return self.terms[0] + np.sin(angles) @ self.terms[1::2] + np.cos(angles) @ self.terms[2::2]


def likely_cycles(times: np.ndarray, logs: np.ndarray) -> list[float]:
    """The peaks of periodograms that each heed only a band about the commonest interval."""
    count = len(times)
    size = 1 << (6 * count - 1).bit_length()
    places = ((times + 0.5) * 2 * count).astype(int)
    sample = np.sort(logs[:: count // 256 + 1])
    centres = np.array([peaks(sample, 1.5 * band)[0] for band in _BANDS])
    z = ((logs - centres) / _BANDS[:, None]).astype(np.float32)
    weights = np.exp(-0.25 * np.minimum(z * z, 100))
    z -= (weights * z).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    z *= weights
    z /= np.sqrt((z * z).sum(axis=1, keepdims=True) + 1)
    signals = np.array([np.bincount(places, each, 2 * count) for each in z], np.float32)
    step = 2 * count / size
    # Faster than this, the pulses themselves would show.
    spectra = np.abs(np.fft.rfft(signals, size)[:, : int(0.55 * count / step)])
    power, heights, own = spectra.max(axis=0), spectra.max(axis=1), spectra.argmax(axis=1)
    heights /= heights.max() or 1
    tops = np.flatnonzero(power[:-1] > 0.6 * power.max())
    tops = tops[(power[tops] > power[tops + 1]) & (power[tops] >= power[tops - 1])]
    tops = tops[np.argsort(-power[tops])[: min(max(1500 // count, 3), 10)]]
    chosen: list[int] = []
    # A narrow band sees only part of a deep curve, and may peak at a harmonic: wide ones go first.
    for top in np.concatenate([own[heights > 0.6][-1:], tops, own[heights > 0.4]]).tolist():
        if all(abs(top - other) > 1 for other in [-1, *chosen]):
            chosen.append(top)
    cycles = [top * step for top in chosen] or [1]
    # With few cycles, a peak is off its place.
    nearby = (-0.2, 0.2, -0.4) if cycles[0] < 4 else ()
    return cycles + [cycles[0] + shift for shift in nearby if cycles[0] + shift > 0.3]


def voted(shape: int, times: np.ndarray, logs: np.ndarray, cycles: float) -> tuple[float, Curve]:
    """The depth, phase and height on which most intervals agree, and the evidence for them."""
    some = slice(None, None, len(times) // _VOTERS + 1)
    times, logs = times[some], logs[some]
    heeded = np.abs(logs) < _LOG_RANGE
    lowest = -_LOG_RANGE - 1
    winners = np.zeros((3, len(_DEPTHS)), np.int64)
    _vote(
        (logs[heeded] - lowest) / _BINS[:, None],
        np.floor(times[heeded] * cycles * _PHASES).astype(np.int64) % _PHASES,
        _SHAPES[shape],
        np.zeros(int(-3 * lowest / _BINS[0]), np.int64),
        np.empty(len(logs), np.int64),
        winners,
    )
    votes, shifts, heights = np.maximum(winners[0], 1), winners[1], winners[2] * _BINS + lowest
    # The votes that the curve would get if the intervals had no phase.
    edges = (_SHAPES[shape][:, :_PHASES:2] + _SIDES) * _BINS[:, None] + heights[:, None]
    below, above = np.searchsorted(np.sort(logs), edges).sum(axis=2)
    by_chance = np.minimum((above - below) * 2 / _PHASES + 0.5, votes)
    evidence = votes * np.log(votes / by_chance) - votes + by_chance
    best = evidence.argmax()
    depth, height = _DEPTHS[best], math.exp(heights[best])
    swing = math.tanh(2 * depth)
    terms = height**2 * np.array([1, swing, 0] if shape == SINE else [1, shape * swing])
    noise = 1.2 * _BINS[best] * height
    return evidence[best], Curve(shape, shifts[best] / _PHASES, cycles, terms, noise)


@kernel
def _vote(
    logs: np.ndarray,
    phases: np.ndarray,
    shapes: np.ndarray,
    counts: np.ndarray,
    places: np.ndarray,
    winners: np.ndarray,
) -> None:
    """For each depth: the most votes in two adjoining bins, their phase, and the bins' edge."""
    for depth in range(len(shapes)):
        most = 0
        for shift in range(0, _PHASES, _PHASE_STEP):
            for voter in range(len(phases)):
                places[voter] = int(logs[depth, voter] - shapes[depth, phases[voter] + shift])
                counts[np.uint64(places[voter])] += 1
            for voter in range(len(phases)):
                place = np.uint64(places[voter])
                if counts[place] + counts[place + np.uint64(1)] > most:
                    most = counts[place] + counts[place + np.uint64(1)]
                    winners[0, depth], winners[1, depth] = most, shift
                    winners[2, depth] = places[voter] + 1
            for voter in range(len(phases)):
                counts[np.uint64(places[voter])] = 0


def refined(
    curve: Curve, times: np.ndarray, intervals: np.ndarray, terms: int, rounds: int
) -> tuple[Curve, np.ndarray, np.ndarray]:
    """The curve with so many `terms`; each interval's turn; and the chance that it is on it."""
    solution = np.zeros(terms + 1)
    solution[: len(curve.terms)], solution[-1] = curve.terms, curve.cycles
    state, found = np.array([curve.noise, curve.share, 0]), np.empty((2, len(times)))
    scratch = np.empty((terms + 2, terms + 2))
    for _ in range(rounds):
        noise, cycles = state[0], solution[-1]
        _em_round(
            times, intervals, curve.shape == SINE, curve.phase, solution, state, scratch, found
        )
        if abs(state[0] - noise) < 0.01 * noise and abs(solution[-1] - cycles) < 0.002:
            break
    better = Curve(curve.shape, curve.phase, solution[-1], solution[:-1], *state.tolist())
    return better, found[0], found[1]


@kernel
def _em_round(
    times: np.ndarray,
    intervals: np.ndarray,
    is_sine: bool,
    phase: float,
    solution: np.ndarray,
    state: np.ndarray,
    scratch: np.ndarray,
    found: np.ndarray,
) -> None:
    """Weigh each interval as on the curve or spoilt, then take one Gauss-Newton step.

    `solution` is the terms and the cycles; `state` the noise, the share and the likelihood.
    """
    size, noise, share = len(solution), state[0], state[1]
    # The normal equations, and below them one interval's derivatives and residual.
    row = scratch[size]
    for first in range(size):
        for second in range(size + 1):
            scratch[first, second] = 0
    odds = share / (1 - share) / (noise * math.sqrt(2 * math.pi)) / 0.5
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
                turn += at_end - (turn > 0.5) * 1.0
            for term in range(1, size - 1):
                slope += 2 * term * solution[term] * row[term - 1]
                row[term] = row[term - 1] * (2 * turn - 1)
                square += solution[term] * row[term]
        fitted = math.sqrt(square) if square > 1e-4 else 0.01
        miss = intervals[place] - fitted
        found[0, place], found[1, place] = turn, 0
        if abs(miss) > 6 * noise or square <= 1e-4:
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
    # Damped, since one ramp alone does not tell its slope from its period.
    for pivot in range(size):
        scratch[pivot, pivot] += 1e-4 * scratch[pivot, pivot] + 1e-12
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
        if pivot == size - 1 and abs(step) > 0.15:
            step = math.copysign(0.15, step)
        row[pivot] = step
        solution[pivot] += step
    noise = math.sqrt(squares / (total - size))
    state[0] = noise if noise > LEAST_NOISE else LEAST_NOISE
    state[1] = total / (len(times) + 1)
