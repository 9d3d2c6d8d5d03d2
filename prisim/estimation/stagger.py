"""A stagger's levels: in the order of its frame or, if it has none, in random order."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from prisim.estimation.clusters import LEAST_NOISE, level_noise, peaks
from prisim.estimation.fit import Fit, rates_from_slivers
from prisim.estimation.frames import folded, likely_frames
from prisim.estimation.tracking import Track, follow

SEARCHES = (28, 168)  # the longest frame, in mean intervals: most are short
MAX_RANDOM_LEVELS = 32


class _Cycle(NamedTuple):
    levels_us: np.ndarray
    noise_us: float
    track: Track

    @property
    def score(self) -> float:
        """Each level has a price, or a short recording would be its own frame."""
        return self.track.score - 4 * len(self.levels_us)


def fit_stagger(times: np.ndarray) -> Fit | None:
    best: _Cycle | None = None
    at_random = None
    for intervals in SEARCHES:
        for cycle in _cycles(times, intervals):
            if best is None or cycle.score > best.score:
                best = cycle
            if _convinces(best.track, times):
                return _in_order(times, best)
        at_random = at_random or _random_levels(times)
    if at_random and (best is None or at_random.score > best.score):
        return _at_random(times, at_random)
    return _in_order(times, best) if best else None


def _convinces(track: Track, times: np.ndarray) -> bool:
    """Levels in random order fit a cycle too, but only with many breaks and long links."""
    return bool(
        len(track.breaks) < 0.02 * len(track.steps)
        and track.genuine > 0.6 * len(times)
        and np.count_nonzero(track.steps == 1) > 0.6 * len(track.steps)
    )


def _cycles(times: np.ndarray, intervals: int) -> Iterator[_Cycle]:
    frames_us, tolerance_us = likely_frames(times, intervals)
    for frame_us in frames_us:
        levels_us, frame_noise_us = folded(times, frame_us, tolerance_us)
        if frame_noise_us > 0.36 * tolerance_us:
            # The tolerance cut the spread of the frames short.
            levels_us, frame_noise_us = folded(times, frame_us, 2 * tolerance_us)
        if len(levels_us) < 2:
            continue
        # Between the σ for errors that add up over a frame, and for those that do not.
        cycle = _refitted(times, levels_us, frame_noise_us / len(levels_us) ** 0.25)
        cycle = _without_strays(times, cycle)
        if cycle.track.explains(times) and np.ptp(cycle.levels_us) > cycle.noise_us:
            yield _shortest(times, cycle)


def _without_strays(times: np.ndarray, cycle: _Cycle) -> _Cycle:
    """A pulse of the frame that the track seldom meets is none: its two levels become one."""
    for _ in range(3):
        met = np.bincount(cycle.track.level, minlength=len(cycle.levels_us))
        kept = np.flatnonzero(met >= 0.4 * met.max() - 1)
        if not 2 <= len(kept) < len(met):
            break
        levels_us = np.add.reduceat(np.roll(cycle.levels_us, -kept[0]), kept - kept[0])
        fewer = _refitted(times, levels_us, cycle.noise_us)
        if fewer.score < cycle.score:
            break
        cycle = fewer
    return cycle


def _refitted(times: np.ndarray, levels_us: np.ndarray, noise_us: float) -> _Cycle:
    """Track the levels, and measure each on the links that are one interval long."""
    least_us = LEAST_NOISE * levels_us.mean()
    for _ in range(3):
        used_us = max(noise_us, least_us)
        track = follow(times, levels_us, used_us, in_turn=True)
        level, delay_us = track.level[track.steps == 1], track.delay_us[track.steps == 1]
        counts = np.bincount(level, minlength=len(levels_us))
        totals_us = np.bincount(level, delay_us, len(levels_us))
        levels_us = np.where(counts > 0, totals_us / np.maximum(counts, 1), levels_us)
        squares = np.sum((delay_us - levels_us[level]) ** 2) + used_us**2
        noise_us = max(math.sqrt(squares / (len(level) - np.count_nonzero(counts) + 1)), least_us)
        if 0.5 < noise_us / used_us < 1.3:
            break
    return _Cycle(levels_us, noise_us, track)


def _shortest(times: np.ndarray, cycle: _Cycle) -> _Cycle:
    """A frame that is some shorter one repeated, but for noise or a tick, becomes that one."""
    levels_us = cycle.levels_us
    tick_us = min(0.005 * levels_us.mean(), 0.05 * np.ptp(levels_us))
    for count in range(2, len(levels_us) // 2 + 1):
        if len(levels_us) % count == 0:
            repeats = levels_us.reshape(-1, count)
            if math.sqrt(repeats.var(axis=0).mean()) < max(0.7 * cycle.noise_us, tick_us):
                shorter = _refitted(times, repeats.mean(axis=0), cycle.noise_us)
                return shorter if shorter.track.explains(times) else cycle
    return cycle


def _in_order(times: np.ndarray, cycle: _Cycle) -> Fit:
    levels_us, _, track = cycle

    def ideal() -> tuple[np.ndarray, np.ndarray]:
        link = np.repeat(np.arange(len(track.steps)), track.steps)
        firsts = (np.cumsum(track.steps) - track.steps)[link]
        pri_us = levels_us[(track.level[link] + np.arange(len(link)) - firsts) % len(levels_us)]
        ends_us = np.cumsum(pri_us)
        return times[track.first[link]] + ends_us - (ends_us - pri_us)[firsts], pri_us

    values = _level_values(np.roll(levels_us, -track.level[0]), levels_us.mean())
    values |= {"period_pulses": len(levels_us), "random_order": False}
    return Fit(values | track.rates(track.emitted(times, levels_us.mean())), ideal)


def _random_levels(times: np.ndarray) -> _Cycle | None:
    """The common intervals, but for those that are two others with a lost pulse between them."""
    pri_us = np.diff(times)
    noise_us = level_noise(pri_us)
    centres_us, sizes = peaks(np.sort(pri_us), 2.5 * noise_us, 3, MAX_RANDOM_LEVELS)
    if len(sizes) < 2:
        return None
    centres_us, sizes = centres_us[sizes > 0.2 * sizes[0]], sizes[sizes > 0.2 * sizes[0]]
    sums_us = np.add.outer(centres_us, centres_us).ravel()
    is_sum = np.abs(centres_us[:, None] - sums_us).min(axis=1) < 3 * noise_us
    levels_us = np.sort(centres_us[~is_sum | (sizes > 0.6 * sizes[0])])
    if len(levels_us) < 2:
        return None
    track = follow(times, levels_us, noise_us, break_cost=math.log(len(levels_us)) + 1)
    return _Cycle(levels_us, noise_us, track) if track.explains(times) else None


def _at_random(times: np.ndarray, cycle: _Cycle) -> Fit:
    levels_us, noise_us, track = cycle
    counts = np.bincount(track.level[track.steps == 1], minlength=len(levels_us)) + 1
    # Levels are taken to be equally likely, unless their counts are far from it.
    chi_square, freedom = counts.var() * len(counts) / counts.mean(), len(counts) - 1
    uneven = chi_square > freedom + 4 * math.sqrt(freedom) + 3
    mean_us = float(np.average(levels_us, weights=counts if uneven else None))
    shortest_us = max(levels_us[0] - 4 * noise_us, levels_us[0] / 2)
    values = _level_values(levels_us, mean_us) | {"random_order": True}
    return Fit(values | rates_from_slivers(times, shortest_us, times[-1] / mean_us))


def _level_values(levels_us: np.ndarray, mean_us: float) -> dict[str, object]:
    return {
        "mean_pri_us": mean_us,
        "min_pri_us": levels_us.min(),
        "max_pri_us": levels_us.max(),
        "levels_us": levels_us.tolist(),
    }
