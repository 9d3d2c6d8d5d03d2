"""Following an emitter's pulses through lost and spurious ones, given its levels.

A link joins two genuine pulses. Viterbi's algorithm finds the likeliest links, scoring each against
its pulse being spurious. A track may break off and start again, at a price.
"""

from typing import NamedTuple

import numpy as np

from prisim.compiling import kernel
from prisim.estimation.fit import rates

MAX_STEPS = 48  # emitted intervals in one link
REACH, FIRST_REACH = 10, 3  # observed intervals in a link, and in the first after a break
BREAK_COST = 8.0  # in log-likelihood

_STEPS = np.maximum(np.arange(MAX_STEPS + 1), 1)
# Between errors in the arrival times, which do not add up over a link, and in the intervals.
_VARIANCES = (1 + _STEPS) / 2
# A heavy tail, for pulses lost in runs.
_LOG_ODDS = np.log(0.7 * _STEPS**-2.5 / np.sqrt(2 * np.pi * _VARIANCES))
_SPURIOUS_SHARE = 0.2


class Track(NamedTuple):
    """One entry for each link, in order of time."""

    first: np.ndarray  # pulse
    last: np.ndarray
    level: np.ndarray  # of its first emitted interval
    steps: np.ndarray
    delay_us: np.ndarray
    score: float

    @property
    def breaks(self) -> np.ndarray:
        """The links that do not end where the next begins."""
        return np.flatnonzero(self.last[:-1] != self.first[1:])

    @property
    def genuine(self) -> int:
        """The pulses on the track, after its first."""
        return len(self.first) + len(self.breaks)

    def emitted(self, times: np.ndarray, mean_us: float) -> float:
        gaps_us = times[self.first[self.breaks + 1]] - times[self.last[self.breaks]]
        return float(self.steps.sum() + np.maximum(np.rint(gaps_us / mean_us), 1).sum())

    def rates(self, emitted: float) -> dict[str, float]:
        return rates(int(self.last[-1] - self.first[0]), self.genuine, emitted)

    def explains(self, times: np.ndarray) -> bool:
        return self.genuine > max(3, 0.4 * len(times))


def follow(
    times: np.ndarray,
    levels_us: np.ndarray,
    noise_us: float,
    *,
    in_turn: bool = False,
    break_cost: float = BREAK_COST,
) -> Track:
    """The levels come `in_turn`, or else each is held until the track breaks."""
    spurious_per_us = _SPURIOUS_SHARE * len(times) / (times[-1] - times[0])
    gains = _LOG_ODDS - np.log(noise_us * spurious_per_us)
    shape = len(times), len(levels_us)
    links = np.empty((4, len(times)), np.int64)
    count, score = _fill_links(
        times,
        levels_us,
        in_turn,
        np.array([gains, 0.5 / (_VARIANCES * noise_us**2)]),
        break_cost,
        np.full(shape, -np.inf),
        np.zeros((*shape, 2), np.int8),
        np.empty((len(times), 2), np.int64),
        links,
    )
    first, last, level, steps = links[:, :count][:, ::-1]
    return Track(first, last, level, steps, times[last] - times[first], score)


@kernel
def _fill_links(
    times: np.ndarray,
    levels: np.ndarray,
    in_turn: bool,
    odds: np.ndarray,
    break_cost: float,
    scores: np.ndarray,
    arrivals: np.ndarray,
    leaders: np.ndarray,
    links: np.ndarray,
) -> tuple[int, float]:
    """A state is a pulse and the level that follows it. Links are written last first.

    `arrivals` has the observed and emitted intervals of the best link into each state, and
    `leaders` the best state up to each pulse, which a track that starts there carries on from.
    """
    gains, precisions = odds[0], odds[1]
    best, best_pulse, best_level = 0.0, -1, 0
    for pulse in range(len(times)):
        for level in range(len(levels)):
            if scores[pulse, level] > best:
                best, best_pulse, best_level = scores[pulse, level], pulse, level
        leaders[pulse, 0], leaders[pulse, 1] = best_pulse, best_level
        left = len(times) - 1 - pulse
        # While the best track goes straight on, no other needs to start.
        on_course = False
        if left and best_pulse == pulse:
            miss = times[pulse + 1] - times[pulse] - levels[best_level]
            on_course = miss * miss * precisions[1] < 2
        for level in range(len(levels)):
            score, reach = scores[pulse, level], REACH
            if score <= best - break_cost:
                if on_course:
                    continue
                score, reach, arrivals[pulse, level, 0] = best - break_cost, FIRST_REACH, 0
            steps, expected, after = 0, 0.0, level
            for lag in range(1, 1 + (reach if reach < left else left)):
                delay = times[pulse + lag] - times[pulse]
                while steps == 0 or (steps < MAX_STEPS and expected + levels[after] / 2 < delay):
                    expected += levels[after]
                    steps += 1
                    if in_turn:
                        after = after + 1 if after + 1 < len(levels) else 0
                cost = (delay - expected) ** 2 * precisions[steps]
                # A wide second Gaussian keeps the track through a rare slip of one tick.
                reached = score + gains[steps] - (cost if cost < 5 else 5 + (cost - 5) / 64)
                if reached > scores[pulse + lag, after]:
                    scores[pulse + lag, after] = reached
                    arrivals[pulse + lag, after, 0], arrivals[pulse + lag, after, 1] = lag, steps
    count, pulse, level = 0, best_pulse, best_level
    while pulse >= 0:
        lag, steps = arrivals[pulse, level, 0], arrivals[pulse, level, 1]
        if lag == 0:
            pulse, level = leaders[pulse, 0], leaders[pulse, 1]
            continue
        if in_turn:
            level = (level - steps) % len(levels)
        links[0, count], links[1, count] = pulse - lag, pulse
        links[2, count], links[3, count] = level, steps
        pulse -= lag
        count += 1
    return count, best
