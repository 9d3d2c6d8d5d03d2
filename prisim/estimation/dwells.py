"""Dwell and switch: cut the track into dwells, count their pulses, and find their cycle."""

from statistics import median
from typing import Any, NamedTuple

import numpy as np

from prisim.estimation.fit import Fit, summarise_levels
from prisim.estimation.peaks import estimate_noise, find_peaks
from prisim.estimation.tracking import Track, follow_train

MAX_LEVELS = 32  # tracking takes time in proportion
PEAK_SIGMAS = 1.5  # a level's half-width: narrow, since a split level is rejoined, a merged one not
SHORT_RECORDING = 300  # pulses: beyond, chance pairs abound, so a level needs three intervals
MAX_SHORT_STEPS = 3  # in the links that levels rest on: a longer one can fit a level by chance
MULTIPLE_SIGMAS = 2  # for each step: a run this near a multiple of its neighbour may be losses
MIN_LOSS_CHANCE = 1e-4  # of so many losses in a row: a less likely run is a dwell after all
SAME_SIGMAS, LEVEL_VARIANCE = 4, 0.1  # of one level's means; the floor, in σ², allows for bias
MAX_GAP_PULSES = 64  # of one level, between two dwells' tracks: each count is tried
MAX_MISS_COST, FAR_MISS_COST = 50, 1e-3  # if no sum fits a gap, the miss in σ hardly counts
LOSS_COST, IMBALANCE_COST = 0.5, 0.01  # for a pulse: few are lost, and as many on either side
MAX_DWELLS, MAX_SOURCES, MAX_SHIFTS = 256, 32, 256  # bound the search for the cycle, for time
MISMATCH_COST = 2  # against 1 for a match, since a wrong shift still matches some dwells
LOOK_BACK_CYCLES = 3  # for a dwell's last showing, since whole dwells may be lost
MIN_SEEN_SHARE = 0.3  # of the most seen dwell in the cycle: a rarer one is taken for an error


class _Dwells(NamedTuple):
    """Those of the recording, in order. The first and the last are cut short by its ends."""

    level_us: np.ndarray
    links: np.ndarray  # the number that the level was measured on
    pulses: np.ndarray
    start_us: np.ndarray
    end_us: np.ndarray


def fit_dwells(toa_us: np.ndarray) -> Fit | None:
    pri_us = np.diff(toa_us)
    noise_us = estimate_noise(pri_us)
    min_size = 3 if len(toa_us) > SHORT_RECORDING else 2
    candidates_us, _ = find_peaks(np.sort(pri_us), PEAK_SIGMAS * noise_us, min_size, MAX_LEVELS)
    if not len(candidates_us):
        return None
    track = follow_train(toa_us, candidates_us, noise_us)
    if not track.explains(toa_us) or (seen := _segment_track(toa_us, track, noise_us)) is None:
        return None
    groups, closed = _group_by_cycle(_Dwells(*(each[:MAX_DWELLS] for each in seen)), noise_us)
    totals_us, links = (seen.level_us * seen.links).tolist(), seen.links.tolist()
    levels_us = [sum(totals_us[d] for d in own) / sum(links[d] for d in own) for own in groups]
    pulses = _estimate_lengths(seen.pulses[:MAX_DWELLS].tolist(), groups)

    def ideal() -> tuple[np.ndarray, np.ndarray]:
        dwell = np.repeat(np.arange(len(seen.pulses)), seen.pulses)
        left = np.cumsum(seen.pulses)[dwell] - np.arange(1, len(dwell) + 1)
        step_us = (seen.end_us - seen.start_us) / seen.pulses
        return seen.end_us[dwell] - left * step_us[dwell], seen.level_us[dwell]

    values = summarise_levels(np.array(levels_us), np.dot(levels_us, pulses) / sum(pulses))
    values |= {"dwell_pulses": pulses, "period_pulses": sum(pulses) if closed else None}
    return Fit(values | track.compute_rates(int(seen.pulses.sum())), ideal)


def _segment_track(toa_us: np.ndarray, track: Track, noise_us: float) -> _Dwells | None:
    """Cut the track into runs of one level, join like neighbours, and share out the gaps."""
    short = np.flatnonzero(track.steps <= MAX_SHORT_STEPS)
    firsts = np.flatnonzero(np.diff(track.level[short], prepend=-1))
    if not len(firsts):
        return None
    links = np.diff(firsts, append=len(short))
    totals_us, steps = (np.add.reduceat(v[short], firsts) for v in (track.delay_us, track.steps))
    real = (links > 1) & ~_are_losses(totals_us / steps, links, track, noise_us)
    spans_us = toa_us[track.first[short[firsts]]], toa_us[track.last[short[firsts + links - 1]]]
    runs: list[list[float]] = []
    for run in np.array([*spans_us, totals_us, steps, links]).T[real].tolist():
        _, run_end_us, run_us, run_steps, run_links = run
        if runs:
            last_start_us, _, last_us, last_steps, last_links = runs[-1]
            miss_us = last_us / last_steps - run_us / run_steps
            if miss_us**2 < _bound_square_miss(last_links, run_links, noise_us):
                sums = last_us + run_us, last_steps + run_steps, last_links + run_links
                runs[-1] = [last_start_us, run_end_us, *sums]
                continue
        runs.append(run)
    if not runs:
        return None
    start_us, end_us, totals_us, steps, links = np.array(runs).T
    level_us = totals_us / steps
    before, after = _split_gaps(start_us[1:] - end_us[:-1], level_us, noise_us)
    pulses = np.rint((end_us - start_us) / level_us)
    pulses[:-1] += before
    pulses[1:] += after
    end_us[:-1] = start_us[1:] = np.maximum(start_us[1:] - after * level_us[1:], end_us[:-1])
    return _Dwells(level_us, links, np.maximum(pulses, 1).astype(int), start_us, end_us)


def _are_losses(
    level_us: np.ndarray, links: np.ndarray, track: Track, noise_us: float
) -> np.ndarray:
    """Which runs are more likely every second or third pulse of a neighbour's level."""
    beside_us = level_us.take(np.add.outer([-1, 1], np.arange(len(level_us))), mode="wrap")
    multiples = np.rint(level_us / beside_us)
    near = np.abs(level_us - multiples * beside_us) < MULTIPLE_SIGMAS * multiples * noise_us
    plausible = np.mean(track.steps > 1) ** links > MIN_LOSS_CHANCE
    return (near & (multiples > 1)).any(axis=0) & plausible


def _bound_square_miss(links: Any, other_links: Any, noise_us: float) -> Any:
    """A z-test: the squared difference, in µs², within which two means are of one level."""
    return noise_us**2 * (SAME_SIGMAS**2 * (1 / links + 1 / other_links) + LEVEL_VARIANCE)


def _split_gaps(
    gaps_us: np.ndarray, level_us: np.ndarray, noise_us: float
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of intervals of the earlier and of the later level that add up to each gap."""
    gaps_us, earlier_us, later_us = gaps_us[:, None], level_us[:-1, None], level_us[1:, None]
    after = np.arange(MAX_GAP_PULSES)
    before = np.maximum(np.rint((gaps_us - after * later_us) / earlier_us), 0)
    misses, lost = (gaps_us - before * earlier_us - after * later_us) / noise_us, before + after
    costs = np.minimum(misses**2 / (2 * (lost + 1)), MAX_MISS_COST + FAR_MISS_COST * np.abs(misses))
    best = np.argmin(costs + LOSS_COST * lost + IMBALANCE_COST * np.abs(before - after), axis=1)
    return before[np.arange(len(best)), best], best


def _group_by_cycle(seen: _Dwells, noise_us: float) -> tuple[list[list[int]], bool]:
    """The dwells at each place of the cycle, and whether it was seen to come round.

    Dwells are matched by time, since a level may recur within a cycle and a dwell may be lost.
    """
    level_us, links, _, start_us, end_us = seen
    bounds = _bound_square_miss(links[:, None], links, noise_us)
    alike = (level_us[:, None] - level_us) ** 2 < bounds
    middle_us, count = (start_us + end_us) / 2, len(level_us)
    cycle_us = _find_cycle_time(seen, alike)
    if cycle_us is None:
        groups = [[dwell] for dwell in range(count)]
        if count > 2 and alike[0, -1]:
            groups[0] += groups.pop()
        return groups, False
    back_us = cycle_us * np.arange(1, LOOK_BACK_CYCLES + 1)
    earlier = np.minimum(np.searchsorted(end_us, middle_us[:, None] - back_us), count - 1)
    own = np.arange(count)[:, None]
    repeats = alike[own, earlier] & (earlier < own) & (end_us[:, None] - back_us > start_us[0])
    sources = np.where(repeats.any(axis=1), earlier[own[:, 0], repeats.argmax(axis=1)], -1)
    groups = []
    group_of: list[int] = []
    for dwell, source in enumerate(sources.tolist()):
        if source < 0:
            groups.append([])
        group_of.append(group_of[source] if source >= 0 else len(groups) - 1)
        groups[group_of[-1]].append(dwell)
    most = max(map(len, groups))
    groups = [group for group in groups if len(group) > MIN_SEEN_SHARE * most]
    return sorted(groups, key=lambda group: (middle_us[group[0]] - start_us[0]) % cycle_us), True


def _find_cycle_time(seen: _Dwells, alike: np.ndarray) -> float | None:
    """Autocorrelation: the shift, in µs, that best lays the dwells on others of their level."""
    _, links, _, start_us, end_us = seen
    earlier, later = np.nonzero(np.triu(alike[:MAX_SOURCES], 1))
    from_starts_us = (start_us[later] - start_us[earlier])[earlier > 0]
    from_ends_us = (end_us[later] - end_us[earlier])[later < len(links) - 1]
    shifts_us = np.sort(np.concatenate([from_starts_us, from_ends_us]))[:MAX_SHIFTS]
    if not len(shifts_us):
        return None
    met = np.searchsorted(end_us, (start_us + end_us) / 2 + shifts_us[:, None])
    own = np.arange(len(links))
    agree = alike[own, np.minimum(met, own[-1])] & (met > own)
    scores = np.where(met < len(links), np.where(agree, 1, -MISMATCH_COST), 0) @ links
    # Neighbouring shifts that tie are measurements of the same cycle.
    best = int(scores.argmax())
    ties = int(np.argmin(np.append(scores[best:] == scores[best], False)))
    return median(shifts_us[best : best + ties].tolist()) if scores[best] > 0 else None


def _estimate_lengths(pulses: list[int], groups: list[list[int]]) -> list[int]:
    """A dwell that was never seen whole is taken to be like the whole ones that are as long."""
    lengths = []
    for group in groups:
        least = max(pulses[dwell] for dwell in group)
        whole = [pulses[dwell] for dwell in group if 0 < dwell < len(pulses) - 1]
        lengths.append(round(median(whole or [n for n in pulses[1:-1] if n >= least] or [least])))
    return lengths
