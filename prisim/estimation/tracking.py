"""Following a pulse train through lost and spurious pulses, with the Viterbi algorithm.

A link joins two genuine pulses that are k emitted intervals, or steps, apart. Its score is the
log-likelihood ratio ln(P(k) N(miss; 0, σ² (1 + k) / 2) / λ) against its last pulse being one of
λ spurious pulses per unit of time. A track is the chain of links with the highest total.

A free track (`follow_train`) takes the train from wherever it fits best. An anchored one
(`follow_returns`) keeps to the train of one given pulse, among other trains.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from prisim import compiling
from prisim.estimation.rates import compute_rates

# These kernels never allocate, so they need no reference counts, which would dominate short tracks.
# Their parts are inlined, since Numba would otherwise optimise the search again for each caller.
kernel = partial(compiling.kernel, _nrt=False)
kernel_part = partial(compiling.kernel_part, inline="always")

MAX_STEPS = 48  # in one link: a longer gap breaks the track
MAX_LAG, MAX_FIRST_LAG = 10, 3  # observed intervals in a link, and after a break: each costs time
BREAK_COST = 8.0  # in log-likelihood: less lets a track hop onto noise, more misses short dwells
SPURIOUS_SHARE = 0.2  # of the pulses: a nominal λ, since the true one is not known yet
SINGLE_STEP_CHANCE, STEP_EXPONENT = 0.7, -2.5  # P(k) is a power law, as pulses are lost in runs
TAIL_COST, TAIL_VARIANCE = 5, 64  # a miss beyond 3.2σ costs less, to survive a slip of one tick
ON_COURSE_COST = 2  # a miss of 2σ: after a closer link, trying others would mostly waste time
GATE_SIGMAS = 3  # an anchored track ignores pulses further off, which may be of another train
SPARE_RETURNS = 2  # that an anchored track may fall short by: more makes wrong ones last longer
MIN_TRACKED_PULSES, MIN_TRACKED_SHARE = 3, 0.4  # with fewer, a wrong pattern would often pass

_STEPS = np.maximum(np.arange(MAX_STEPS + 1), 1)
# Errors in the intervals add up over a link, and those in the arrival times do not. This is midway.
_VARIANCES = (1 + _STEPS) / 2
_LOG_PEAKS = np.log(SINGLE_STEP_CHANCE * _STEPS**STEP_EXPONENT / np.sqrt(2 * np.pi * _VARIANCES))
_PRECISIONS, _GATES = 1 / _VARIANCES, GATE_SIGMAS * np.sqrt(_VARIANCES)
_MAX_ANCHORED_LAG = np.iinfo(np.int16).max


class Track(NamedTuple):
    """Each array has one entry for each link, in order of time."""

    first: np.ndarray  # the index of its first pulse
    last: np.ndarray
    level: np.ndarray  # the index of the level of its first step
    steps: np.ndarray
    delay_us: np.ndarray
    breaks: np.ndarray  # only the links that do not end where the next begins
    score: float

    @property
    def genuine(self) -> int:
        """The number of pulses on the track, after its first."""
        return len(self.first) + len(self.breaks)

    def count_emitted(self, toa_us: np.ndarray, mean_us: float) -> float:
        gaps_us = toa_us[self.first[self.breaks + 1]] - toa_us[self.last[self.breaks]]
        return float(self.steps.sum() + np.maximum(np.rint(gaps_us / mean_us), 1).sum())

    def compute_rates(self, emitted: float) -> dict[str, float]:
        return compute_rates(int(self.last[-1] - self.first[0]), self.genuine, emitted)

    def explains(self, toa_us: np.ndarray) -> bool:
        return self.genuine > max(MIN_TRACKED_PULSES, MIN_TRACKED_SHARE * len(toa_us))


class Trellis(NamedTuple):
    """The search's memory, which can be used again. A state is a pulse and the level after it."""

    levels_us: np.ndarray
    scores: np.ndarray  # (pulses, levels): of the best track into each state; −∞ between searches
    arrivals: np.ndarray  # (pulses, levels, 2): the lag and the steps of that track's last link
    leaders: np.ndarray  # (pulses, 2): the best state so far, from which a broken track resumes
    tallies: np.ndarray  # (pulses, 2): the returns met and due since the anchor
    links: np.ndarray  # (4, pulses): the result's first, last, level and steps, last link first

    @classmethod
    def allocate(cls, pulses: int, levels_us: np.ndarray | None = None) -> "Trellis":
        levels_us = np.empty(1) if levels_us is None else levels_us
        scores = np.full((pulses, len(levels_us)), -np.inf)
        indices = (np.empty(shape, np.int64) for shape in ((pulses, 2), (pulses, 2), (4, pulses)))
        return cls(levels_us, scores, np.empty((*scores.shape, 2), np.int16), *indices)


def follow_train(
    toa_us: np.ndarray,
    levels_us: np.ndarray,
    noise_us: float,
    *,
    in_turn: bool = False,
    break_cost: float = BREAK_COST,
) -> Track:
    """The best track, which may start anywhere and break off, in O(pulses × levels × `MAX_LAG`).

    The levels come `in_turn`, or else each is held until the track breaks.
    """
    trellis = Trellis.allocate(len(toa_us), levels_us)
    count, score = _run_viterbi(toa_us, noise_us, in_turn, break_cost, 0.0, trellis)
    first, last, level, steps = trellis.links[:, :count][:, ::-1]
    breaks = np.flatnonzero(last[:-1] != first[1:])
    return Track(first, last, level, steps, toa_us[last] - toa_us[first], breaks, score)


@kernel_part
def follow_returns(
    toa_us: np.ndarray, period_us: float, gate_us: float, min_share: float, trellis: Trellis
) -> tuple[int, float]:
    """For kernels: the number of links and the score of the track anchored at the first pulse.

    It never breaks, refines the period in `trellis.levels_us` as it goes, and is given up once it
    has met less than `min_share` of the returns that were due.
    """
    trellis.levels_us[0] = period_us
    # The cast keeps Numba from compiling the search again for a literal.
    return _run_viterbi(toa_us, gate_us / GATE_SIGMAS, np.bool_(0), BREAK_COST, min_share, trellis)


@kernel
def _run_viterbi(
    toa_us: np.ndarray,
    noise_us: float,
    in_turn: bool,
    break_cost: float,
    min_share: float,
    trellis: Trellis,
) -> tuple[int, float]:
    """The number of links and the score. The track is anchored if `min_share` is above 0."""
    levels_us, scores, arrivals, leaders, tallies, links = trellis
    log_clutter = math.log(noise_us * SPURIOUS_SHARE * len(toa_us) / (toa_us[-1] - toa_us[0]))
    precision, anchored, max_steps = 0.5 / (noise_us * noise_us), min_share > 0, MAX_STEPS
    best, best_pulse, best_level, furthest, prior_us = 0.0, -1, 0, 0, levels_us[0]
    if anchored:
        scores[0, 0] = arrivals[0, 0, 0] = 0
    for pulse in range(len(toa_us)):
        if anchored:
            if pulse > furthest:
                break
            if scores[pulse, 0] == -np.inf:
                continue
            met = due = 0
            if pulse:
                # Per-survivor processing: each track predicts with its own mean period.
                before = pulse - arrivals[pulse, 0, 0]
                met, due = tallies[before, 0] + 1, tallies[before, 1] + arrivals[pulse, 0, 1]
                levels_us[0] = (toa_us[pulse] - toa_us[0] + prior_us) / (due + 1)
            tallies[pulse, 0], tallies[pulse, 1] = met, due
            max_steps = int((met + SPARE_RETURNS) / min_share) + 1 - due
        for level in range(len(levels_us)):
            if scores[pulse, level] > best:
                best, best_pulse, best_level = scores[pulse, level], pulse, level
        leaders[pulse, 0], leaders[pulse, 1] = best_pulse, best_level
        left, may_start = len(toa_us) - 1 - pulse, not anchored
        if may_start and left and best_pulse == pulse:
            miss_us = toa_us[pulse + 1] - toa_us[pulse] - levels_us[best_level]
            may_start = miss_us * miss_us * precision >= ON_COURSE_COST
        for level in range(len(levels_us)):
            score, max_lag = scores[pulse, level], _MAX_ANCHORED_LAG if anchored else MAX_LAG
            scores[pulse, level] = -np.inf
            # A state that is far behind is dropped, or starts afresh from the best track so far.
            if score <= best - break_cost:
                if not may_start:
                    continue
                score, max_lag, arrivals[pulse, level, 0] = best - break_cost, MAX_FIRST_LAG, 0
            later, last = pulse + 1, pulse + (max_lag if max_lag < left else left)
            steps, due_us, after = 0, toa_us[pulse], level
            while later <= last and steps < max_steps and steps < MAX_STEPS:
                steps, due_us = steps + 1, due_us + levels_us[after]
                if in_turn:
                    after = after + 1 if after + 1 < len(levels_us) else 0
                # Each later pulse is linked by the number of steps that ends nearest to it.
                reach_us = levels_us[after] / 2 if steps < MAX_STEPS else np.inf
                if anchored:
                    reach_us = _GATES[steps] * noise_us
                    while later <= last and toa_us[later] < due_us - reach_us:
                        later += 1
                while later <= last and toa_us[later] <= due_us + reach_us:
                    cost = (toa_us[later] - due_us) ** 2 * precision * _PRECISIONS[steps]
                    if cost > TAIL_COST:
                        cost = TAIL_COST + (cost - TAIL_COST) / TAIL_VARIANCE
                    reached = score + _LOG_PEAKS[steps] - log_clutter - cost
                    if reached > scores[later, after]:
                        scores[later, after] = reached
                        arrivals[later, after, 0], arrivals[later, after, 1] = later - pulse, steps
                    if anchored:
                        furthest = later if later > furthest else furthest
                        max_steps = steps if cost < ON_COURSE_COST else max_steps
                    later += 1
    # Trace the best track back. A lag of 0 marks a start.
    count, pulse, level = 0, best_pulse, best_level
    while pulse >= 0:
        lag, steps = arrivals[pulse, level, 0], arrivals[pulse, level, 1]
        if lag == 0:
            pulse, level = leaders[pulse, 0], leaders[pulse, 1]
            continue
        if in_turn:
            level = (level - steps) % len(levels_us)
        links[0, count], links[1, count] = pulse - lag, pulse
        links[2, count], links[3, count] = level, steps
        pulse -= lag
        count += 1
    return count, best
