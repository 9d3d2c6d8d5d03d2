"""A first guess at a curve of known frequency, by a Hough transform over the intervals."""

import math

import numpy as np

from prisim.compiling import kernel
from prisim.estimation.curves import FALLING, RISING, SINE, Curve
from prisim.estimation.peaks import compute_poisson_llr

DEPTHS = np.geomspace(0.008, 1.25, 13)  # half the range of ln(interval): from ±0.8% to 12:1
BINS = np.minimum(DEPTHS / 6, 0.08)  # of the height: wider bears a coarser grid, but more strays
PHASES, PHASE_STEP = 64, 4  # places in a turn, and between the phases tried: finer costs time
MAX_VOTERS = 200  # intervals: more would cost time
MAX_LOG = 2.5  # intervals 12 times off the median do not vote, which bounds the accumulator
START_NOISE = 1.2  # bins: the robust fit starts wide enough to take in all who voted

_TURNS = (np.arange(PHASES) + 0.5) / PHASES
_WAVES = {SINE: np.sin(2 * np.pi * _TURNS), RISING: 2 * _TURNS - 1, FALLING: 1 - 2 * _TURNS}
# These hold ln(interval), in bins, at each depth and phase, twice round.
_TEMPLATES = {
    shape: np.log1p(np.tanh(2 * DEPTHS)[:, None] * np.tile(wave, 2)) / 2 / BINS[:, None]
    for shape, wave in _WAVES.items()
}
_SIDES = np.array([-1, 1])[:, None, None]


def guess_curve(
    shape: int, times: np.ndarray, logs: np.ndarray, cycles: float
) -> tuple[float, Curve]:
    """The Poisson log-likelihood ratio of the best cell of depth × phase × height, and its curve.

    `logs` are the intervals' logarithms. It takes O(depths × phases × voters).
    """
    some = slice(None, None, len(times) // MAX_VOTERS + 1)
    times, logs = times[some], logs[some]
    voting, lowest = np.abs(logs) < MAX_LOG, -MAX_LOG - 1
    winners = np.zeros((3, len(DEPTHS)), np.int64)
    _vote(
        (logs[voting] - lowest) / BINS[:, None],
        np.floor(times[voting] * cycles * PHASES).astype(np.int64) % PHASES,
        _TEMPLATES[shape],
        np.zeros(int(-3 * lowest / BINS[0]), np.int64),
        np.empty(len(logs), np.int64),
        winners,
    )
    votes, shifts, heights = np.maximum(winners[0], 1), winners[1], winners[2] * BINS + lowest
    # By chance, a cell gets the votes that it would if the intervals came at random phases.
    edges = (_TEMPLATES[shape][:, :PHASES:2] + _SIDES) * BINS[:, None] + heights[:, None]
    below, above = np.searchsorted(np.sort(logs), edges).sum(axis=2)
    llrs = compute_poisson_llr(votes, (above - below) * 2 / PHASES + 0.5)
    best = llrs.argmax()
    height, swing = math.exp(heights[best]), math.tanh(2 * DEPTHS[best])
    terms = height**2 * np.array([1, swing, 0] if shape == SINE else [1, shape * swing])
    noise = START_NOISE * BINS[best] * height
    return llrs[best], Curve(shape, shifts[best] / PHASES, cycles, terms, noise)


@kernel
def _vote(
    logs: np.ndarray,
    phases: np.ndarray,
    templates: np.ndarray,
    counts: np.ndarray,
    places: np.ndarray,
    winners: np.ndarray,
) -> None:
    """For each depth: the most votes in two adjoining bins, their phase, and the bins' edge."""
    for depth in range(len(templates)):
        most = 0
        for shift in range(0, PHASES, PHASE_STEP):
            for voter in range(len(phases)):
                places[voter] = int(logs[depth, voter] - templates[depth, phases[voter] + shift])
                counts[np.uint64(places[voter])] += 1
            for voter in range(len(phases)):
                place = np.uint64(places[voter])
                if counts[place] + counts[place + np.uint64(1)] > most:
                    most = counts[place] + counts[place + np.uint64(1)]
                    winners[0, depth], winners[1, depth] = most, shift
                    winners[2, depth] = places[voter] + 1
            for voter in range(len(phases)):
                counts[np.uint64(places[voter])] = 0
