"""A stagger's levels: in the order of its frame or, if it has none, in random order."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from prisim.estimation.fit import Fit, summarise_levels
from prisim.estimation.frames import find_frames, fold_frames
from prisim.estimation.peaks import MIN_NOISE, estimate_noise, find_peaks
from prisim.estimation.rates import infer_rates
from prisim.estimation.tracking import Track, follow_train

MAX_FRAME_INTERVALS = (28, 168)  # in the first search and the second: most frames are short
LEVEL_COST = 4  # in log-likelihood: without it, a short recording would be its own frame
# Levels in random order fit a frame too, but with more breaks, and fewer pulses and single steps.
SURE_BREAK_SHARE, SURE_PULSE_SHARE, SURE_SINGLE_SHARE = 0.02, 0.6, 0.6
CLIPPED_NOISE = 0.36  # of the gate, which is then under 2.8σ and cuts the frames' spread short
MIN_MET_SHARE = 0.4  # of the most met pulse in the frame: a rarer one may be a chance peak
ROUNDS = 3  # of pruning, and of refitting: each costs a track
SETTLED_NOISE = 0.5, 1.3  # the measured σ over the assumed: outside, tracking again is worthwhile
REPEAT_SIGMAS = 0.7  # repeats of a level that differ by less are equal, but for noise
TICK_OF_MEAN, TICK_OF_RANGE = 0.005, 0.05  # a difference under both is put down to the clock's tick
MAX_RANDOM_LEVELS, MIN_PEAK_SIZE = 32, 3  # more levels cost time, and smaller peaks are chance
PEAK_SIGMAS, SUM_SIGMAS = 2.5, 3  # the half-widths of a level and of a sum, which is noisier
MIN_PEAK_SHARE, SURE_PEAK_SHARE = 0.2, 0.6  # of the fullest: below is chance, above is no mere sum
SWITCH_COST = 1  # in log-likelihood, beyond ln(levels) for the choice: it favours unbroken links
UNEVEN_P_VALUE = 0.005  # small, since weighting even levels by their counts adds noise to the mean
SHORTEST_SIGMAS = 4  # below the lowest level: hardly any genuine interval is shorter


class _Stagger(NamedTuple):
    levels_us: np.ndarray
    noise_us: float
    track: Track

    @property
    def score(self) -> float:
        return self.track.score - LEVEL_COST * len(self.levels_us)


def fit_stagger(toa_us: np.ndarray) -> Fit | None:
    best: _Stagger | None = None
    for max_intervals in MAX_FRAME_INTERVALS:
        for stagger in _propose_staggers(toa_us, max_intervals):
            if best is None or stagger.score > best.score:
                best = stagger
            if _is_sure(best.track, toa_us):
                return _measure_ordered(toa_us, best)
    at_random = _find_random_levels(toa_us)
    if at_random and (best is None or at_random.score > best.score):
        return _measure_random(toa_us, at_random)
    return _measure_ordered(toa_us, best) if best else None


def _is_sure(track: Track, toa_us: np.ndarray) -> bool:
    return bool(
        len(track.breaks) < SURE_BREAK_SHARE * len(track.steps)
        and track.genuine > SURE_PULSE_SHARE * len(toa_us)
        and np.count_nonzero(track.steps == 1) > SURE_SINGLE_SHARE * len(track.steps)
    )


def _propose_staggers(toa_us: np.ndarray, max_intervals: int) -> Iterator[_Stagger]:
    frames_us, gate_us = find_frames(toa_us, max_intervals)
    for frame_us in frames_us:
        levels_us, frame_noise_us = fold_frames(toa_us, frame_us, gate_us)
        if frame_noise_us > CLIPPED_NOISE * gate_us:
            levels_us, frame_noise_us = fold_frames(toa_us, frame_us, 2 * gate_us)
        if len(levels_us) < 2:
            continue
        # A level's σ is the frame's over √levels if errors add up, and else the same: go midway.
        stagger = _refit_levels(toa_us, levels_us, frame_noise_us / len(levels_us) ** 0.25)
        stagger = _prune_strays(toa_us, stagger)
        if stagger.track.explains(toa_us) and np.ptp(stagger.levels_us) > stagger.noise_us:
            yield _shorten_frame(toa_us, stagger)


def _prune_strays(toa_us: np.ndarray, stagger: _Stagger) -> _Stagger:
    """Drop the frame's pulses that the track seldom meets, adding up the levels on either side."""
    for _ in range(ROUNDS):
        met = np.bincount(stagger.track.level, minlength=len(stagger.levels_us))
        kept = np.flatnonzero(met >= MIN_MET_SHARE * met.max() - 1)
        if not 2 <= len(kept) < len(met):
            break
        levels_us = np.add.reduceat(np.roll(stagger.levels_us, -kept[0]), kept - kept[0])
        fewer = _refit_levels(toa_us, levels_us, stagger.noise_us)
        if fewer.score < stagger.score:
            break
        stagger = fewer
    return stagger


def _refit_levels(toa_us: np.ndarray, levels_us: np.ndarray, noise_us: float) -> _Stagger:
    """Viterbi training: track the levels, then measure them and their σ on the single steps."""
    least_us = MIN_NOISE * levels_us.mean()
    for _ in range(ROUNDS):
        used_us = max(noise_us, least_us)
        track = follow_train(toa_us, levels_us, used_us, in_turn=True)
        level, delay_us = track.level[track.steps == 1], track.delay_us[track.steps == 1]
        counts = np.bincount(level, minlength=len(levels_us))
        totals_us = np.bincount(level, delay_us, len(levels_us))
        levels_us = np.where(counts > 0, totals_us / np.maximum(counts, 1), levels_us)
        squares = np.sum((delay_us - levels_us[level]) ** 2) + used_us**2
        noise_us = max(math.sqrt(squares / (len(level) - np.count_nonzero(counts) + 1)), least_us)
        if SETTLED_NOISE[0] < noise_us / used_us < SETTLED_NOISE[1]:
            break
    return _Stagger(levels_us, noise_us, track)


def _shorten_frame(toa_us: np.ndarray, stagger: _Stagger) -> _Stagger:
    """A frame that is some shorter one repeated, but for noise or a tick, becomes that one."""
    levels_us, noise_us, _ = stagger
    tick_us = min(TICK_OF_MEAN * levels_us.mean(), TICK_OF_RANGE * np.ptp(levels_us))
    for count in range(2, len(levels_us) // 2 + 1):
        if len(levels_us) % count == 0:
            repeats_us = levels_us.reshape(-1, count)
            if math.sqrt(repeats_us.var(axis=0).mean()) < max(REPEAT_SIGMAS * noise_us, tick_us):
                shorter = _refit_levels(toa_us, repeats_us.mean(axis=0), noise_us)
                return shorter if shorter.track.explains(toa_us) else stagger
    return stagger


def _measure_ordered(toa_us: np.ndarray, stagger: _Stagger) -> Fit:
    levels_us, _, track = stagger

    def ideal() -> tuple[np.ndarray, np.ndarray]:
        link = np.repeat(np.arange(len(track.steps)), track.steps)
        firsts = (np.cumsum(track.steps) - track.steps)[link]
        pri_us = levels_us[(track.level[link] + np.arange(len(link)) - firsts) % len(levels_us)]
        ends_us = np.cumsum(pri_us)
        return toa_us[track.first[link]] + ends_us - (ends_us - pri_us)[firsts], pri_us

    values = summarise_levels(np.roll(levels_us, -track.level[0]), levels_us.mean())
    values |= {"period_pulses": len(levels_us), "random_order": False}
    return Fit(values | track.compute_rates(track.count_emitted(toa_us, levels_us.mean())), ideal)


def _find_random_levels(toa_us: np.ndarray) -> _Stagger | None:
    """The common intervals, but for those that are two others with a lost pulse between them."""
    pri_us = np.diff(toa_us)
    noise_us = estimate_noise(pri_us)
    half_width_us = PEAK_SIGMAS * noise_us
    centres_us, sizes = find_peaks(np.sort(pri_us), half_width_us, MIN_PEAK_SIZE, MAX_RANDOM_LEVELS)
    if len(sizes) < 2:
        return None
    common = sizes > MIN_PEAK_SHARE * sizes[0]
    sums_us = np.add.outer(centres_us[common], centres_us[common]).ravel()
    is_sum = np.abs(centres_us[:, None] - sums_us).min(axis=1) < SUM_SIGMAS * noise_us
    levels_us = np.sort(centres_us[common & ~is_sum | (sizes > SURE_PEAK_SHARE * sizes[0])])
    if len(levels_us) < 2:
        return None
    break_cost = math.log(len(levels_us)) + SWITCH_COST
    track = follow_train(toa_us, levels_us, noise_us, break_cost=break_cost)
    return _Stagger(levels_us, noise_us, track) if track.explains(toa_us) else None


def _measure_random(toa_us: np.ndarray, stagger: _Stagger) -> Fit:
    levels_us, noise_us, track = stagger
    counts = np.bincount(track.level[track.steps == 1], minlength=len(levels_us)) + 1
    # Levels are taken to be equally likely, unless Pearson's χ² test says otherwise.
    p_value = chdtrc(len(counts) - 1, counts.var() * len(counts) / counts.mean())
    mean_us = float(np.average(levels_us, weights=counts if p_value < UNEVEN_P_VALUE else None))
    shortest_us = max(levels_us[0] - SHORTEST_SIGMAS * noise_us, levels_us[0] / 2)
    values = summarise_levels(levels_us, mean_us) | {"random_order": True}
    return Fit(values | infer_rates(toa_us, shortest_us, toa_us[-1] / mean_us))
