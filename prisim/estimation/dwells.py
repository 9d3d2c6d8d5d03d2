"""Dwell and switch: cut the track into dwells, count their pulses, and find their cycle."""

from statistics import median
from typing import NamedTuple

import numpy as np

from prisim.estimation.clusters import level_noise, peaks
from prisim.estimation.fit import Fit
from prisim.estimation.tracking import Track, follow

MAX_CANDIDATES = 32  # levels
MAX_DWELLS = 256  # that are searched for the cycle
MAX_GAP_PULSES = 64  # of one level, between two dwells' tracks


class _Dwells(NamedTuple):
    """Those of the recording, in order. The first and the last are cut short by its ends."""

    level_us: np.ndarray
    links: np.ndarray  # that the level was measured on
    pulses: np.ndarray
    start_us: np.ndarray
    end_us: np.ndarray


def fit_dwells(times: np.ndarray) -> Fit | None:
    pri_us = np.diff(times)
    noise_us = level_noise(pri_us)
    least = 3 if len(times) > 300 else 2
    candidates_us, _ = peaks(np.sort(pri_us), 1.5 * noise_us, least, MAX_CANDIDATES)
    if not len(candidates_us):
        return None
    track = follow(times, candidates_us, noise_us)
    if not track.explains(times) or (seen := _dwells(times, track, noise_us)) is None:
        return None
    groups, closed = _cycle(_Dwells(*(each[:MAX_DWELLS] for each in seen)), noise_us)
    times_us, links = (seen.level_us * seen.links).tolist(), seen.links.tolist()
    levels_us = [sum(times_us[d] for d in own) / sum(links[d] for d in own) for own in groups]
    pulses = _dwell_lengths(seen.pulses[:MAX_DWELLS].tolist(), groups)

    def ideal() -> tuple[np.ndarray, np.ndarray]:
        dwell = np.repeat(np.arange(len(seen.pulses)), seen.pulses)
        left = np.cumsum(seen.pulses)[dwell] - np.arange(1, len(dwell) + 1)
        step_us = (seen.end_us - seen.start_us) / seen.pulses
        return seen.end_us[dwell] - left * step_us[dwell], seen.level_us[dwell]

    values = {
        "mean_pri_us": np.dot(levels_us, pulses) / sum(pulses),
        "min_pri_us": min(levels_us),
        "max_pri_us": max(levels_us),
        "levels_us": levels_us,
        "dwell_pulses": pulses,
        "period_pulses": sum(pulses) if closed else None,
    }
    return Fit(values | track.rates(int(seen.pulses.sum())), ideal)


def _dwells(times: np.ndarray, track: Track, noise_us: float) -> _Dwells | None:
    # A long link can match a short level by chance, so levels and ends rest on short links.
    short = np.flatnonzero(track.steps <= 3)
    firsts = np.flatnonzero(np.diff(track.level[short], prepend=-1))
    if not len(firsts):
        return None
    sizes = np.diff(firsts, append=len(short))
    totals_us, steps = (np.add.reduceat(v[short], firsts) for v in (track.delay_us, track.steps))
    real = (sizes > 1) & ~_are_losses(totals_us / steps, sizes, track, noise_us)
    firsts, sizes, totals_us, steps = firsts[real], sizes[real], totals_us[real], steps[real]
    runs: list[list[float]] = []  # start, end, time and steps in short links, their number
    for run in zip(
        times[track.first[short[firsts]]].tolist(),
        times[track.last[short[firsts + sizes - 1]]].tolist(),
        totals_us.tolist(),
        steps.tolist(),
        sizes.tolist(),
        strict=True,
    ):
        last = runs[-1] if runs else None
        if last and _alike(last[2] / last[3], last[4], run[2] / run[3], run[4], noise_us):
            runs[-1] = [last[0], run[1], last[2] + run[2], last[3] + run[3], last[4] + run[4]]
        else:
            runs.append(list(run))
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
    beside_us = np.array([np.roll(level_us, 1), np.roll(level_us, -1)])
    multiples = np.rint(level_us / beside_us)
    fits = (multiples > 1) & (np.abs(level_us - multiples * beside_us) < 2 * multiples * noise_us)
    return fits.any(axis=0) & (np.mean(track.steps > 1) ** links > 1e-4)


def _alike(
    first_us: np.ndarray | float,
    first_links: np.ndarray | float,
    second_us: np.ndarray | float,
    second_links: np.ndarray | float,
    noise_us: float,
) -> np.ndarray | bool:
    """Whether two measurements are of one level."""
    return (first_us - second_us) ** 2 < noise_us**2 * (16 / first_links + 16 / second_links + 0.1)


def _split_gaps(
    gaps_us: np.ndarray, level_us: np.ndarray, noise_us: float
) -> tuple[np.ndarray, np.ndarray]:
    """The intervals of the earlier and of the later level that add up to each gap."""
    gaps_us, earlier_us, later_us = gaps_us[:, None], level_us[:-1, None], level_us[1:, None]
    after = np.arange(MAX_GAP_PULSES)
    before = np.maximum(np.rint((gaps_us - after * later_us) / earlier_us), 0)
    misses = (gaps_us - before * earlier_us - after * later_us) / noise_us
    # Of sums that fit, the likeliest has the fewest lost pulses, and as many on either side.
    costs = np.minimum(misses**2 / (2 * (before + after + 1)), 50 + np.abs(misses) / 1e3)
    best = np.argmin(costs + 0.5 * (before + after) + 0.01 * np.abs(before - after), axis=1)
    return before[np.arange(len(best)), best], best


def _cycle(seen: _Dwells, noise_us: float) -> tuple[list[list[int]], bool]:
    """The dwells at each place of the cycle, and whether it was seen to come round.

    Dwells are matched by time, since a level may recur within a cycle and a dwell may be lost.
    """
    level_us, links, _, start_us, end_us = seen
    alike = np.asarray(_alike(level_us[:, None], links[:, None], level_us, links, noise_us))
    middle_us, count = (start_us + end_us) / 2, len(level_us)
    cycle_us = _cycle_time(seen, alike)
    if cycle_us is None:
        groups = [[dwell] for dwell in range(count)]
        if count > 2 and alike[0, -1]:
            groups[0] += groups.pop()
        return groups, False
    back_us = cycle_us * np.arange(1, 4)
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
    groups = [group for group in groups if len(group) > 0.3 * most]
    return sorted(groups, key=lambda group: (middle_us[group[0]] - start_us[0]) % cycle_us), True


def _cycle_time(seen: _Dwells, alike: np.ndarray) -> float | None:
    """The shift in time that best lays the dwells on others of their level."""
    _, links, _, start_us, end_us = seen
    earlier, later = np.nonzero(np.triu(alike[:32], 1))
    from_starts = (start_us[later] - start_us[earlier])[earlier > 0]
    from_ends = (end_us[later] - end_us[earlier])[later < len(links) - 1]
    shifts_us = np.sort(np.concatenate([from_starts, from_ends]))[:256]
    if not len(shifts_us):
        return None
    met = np.searchsorted(end_us, (start_us + end_us) / 2 + shifts_us[:, None])
    own = np.arange(len(links))
    agree = alike[own, np.minimum(met, own[-1])] & (met > own)
    scores = np.where(met < len(links), np.where(agree, 1, -2), 0) @ links
    return float(np.median(shifts_us[_first_tie(scores)])) if scores.max() > 0 else None


def _first_tie(scores: np.ndarray) -> slice:
    best = int(scores.argmax())
    return slice(best, best + int(np.argmin(np.append(scores[best:] == scores[best], False))))


def _dwell_lengths(pulses: list[int], groups: list[list[int]]) -> list[int]:
    """A dwell that was never seen whole is taken to be like the whole ones that are as long."""
    lengths = []
    for group in groups:
        least = max(pulses[dwell] for dwell in group)
        whole = [pulses[dwell] for dwell in group if 0 < dwell < len(pulses) - 1]
        lengths.append(round(median(whole or [n for n in pulses[1:-1] if n >= least] or [least])))
    return lengths
