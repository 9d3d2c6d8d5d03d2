"""The PRI level of each interval, setting aside those that lost and spurious pulses made.

Scattered intervals are thinned out, the rest are clustered by single linkage and cut through the
safe area, and groups that are only sums of levels, left by lost pulses, are dropped.
"""

import math
from itertools import pairwise

import numpy as np

from prisim.clustering.cuts.safe_area import automatic_cut
from prisim.clustering.linkage import linkage

NO_LEVEL = -1
LEAST_COUNT = 4
MAX_LEVELS = 1000
# Relative to the PRI: the coarsest clock tick, and the least scatter that is told from none.
COARSEST_TICK = 5e-3
FINEST_STEP = 1e-7
# A group whose σ is more than this share of its PRI is jitter or wobble, and no level.
WIDEST_LEVEL = 0.025
LEAST_SHARE_ON_LEVELS = 0.15
# How many times sparser than the dense quarter of the intervals a level may be.
SPARSEST_LEVEL = 12
LEAST_TO_CUT_AGAIN = 40
# Among fewer intervals a clear gap can arise by chance: it must also be this many σ wide.
LEAST_TO_TRUST_A_GAP = 200
APART_SIGMAS = 3
FENCE_SIGMAS = 4.5
IQR_SIGMAS = 1.349
LEVELS_TO_JUDGE_EDGES = 8
EDGE_GAPS = 6


def rounding_step(pri_us: np.ndarray) -> float:
    """The tick to which the times were rounded, if many intervals repeat exactly."""
    median = float(np.median(pri_us))
    gaps = np.diff(np.sort(pri_us))
    distinct = gaps[gaps > FINEST_STEP * median]
    step = float(distinct.min(initial=math.inf))
    repeated = len(distinct) < 0.9 * len(gaps) and step <= COARSEST_TICK * median
    # Flawless levels repeat too, but the gaps between them are no multiples of the least.
    rounded = repeated and np.cos(2 * np.pi * distinct / step).mean() > 0.7
    return step if rounded else FINEST_STEP * median


def find_levels(pri_us: np.ndarray, step_us: float) -> np.ndarray:
    """Each interval's level, numbered from the shortest, or NO_LEVEL. O(n log n)."""
    # Spread over its tick, a rounded level is one group and not one for each tick.
    spread = pri_us + step_us * np.random.default_rng(0).uniform(-1, 1, len(pri_us))
    centres, sigmas = _groups(_dense(np.sort(spread[pri_us > 0])), step_us)
    none = np.full(len(pri_us), NO_LEVEL)
    if not 0 < len(centres) <= MAX_LEVELS:
        return none
    kept = _true_levels(pri_us, _assign(spread, centres, sigmas), centres, sigmas)
    # Again, since a group that was dropped may have been the tail of a level.
    labels = _assign(spread, centres[kept], sigmas[kept]) if kept.any() else none
    on_level = labels != NO_LEVEL
    if on_level.mean() < LEAST_SHARE_ON_LEVELS:
        return none
    labels[_beside_a_fragment(pri_us, on_level)] = NO_LEVEL
    labels = _without_small_levels(labels)
    labels[_beyond_an_edge(pri_us, labels, step_us)] = NO_LEVEL
    return _without_small_levels(labels)


def nearest(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position in `ordered` that is closest to each value."""
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


def _assign(pri_us: np.ndarray, centres: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
    groups = nearest(centres, pri_us)
    within = np.abs(pri_us - centres[groups]) <= FENCE_SIGMAS * sigmas[groups]
    return np.where(within, groups, NO_LEVEL)


def _dense(ordered: np.ndarray) -> np.ndarray:
    """The sorted intervals that lie in a tight run of their neighbours."""
    run = max(LEAST_COUNT, round(math.sqrt(len(ordered)) / 6))
    spans = ordered[run - 1 :] - ordered[: 1 - run]
    tight = spans <= SPARSEST_LEVEL * np.partition(spans, len(spans) // 4)[len(spans) // 4]
    opened = np.cumsum(np.pad(tight, run))
    return ordered[opened[run:-1] > opened[: -run - 1]]


def _groups(ordered: np.ndarray, step_us: float) -> tuple[np.ndarray, np.ndarray]:
    """The median and σ of each narrow group among sorted intervals."""
    bounds, waiting = [0, len(ordered)], [(0, len(ordered))]
    # Levels can lie in clusters of their own, so a large group is cut again.
    while waiting and len(bounds) <= MAX_LEVELS:
        start, end = waiting.pop()
        if cuts := (start + _cuts(ordered[start:end], step_us)).tolist():
            bounds += cuts
            parts = pairwise([start, *cuts, end])
            waiting += [(low, high) for low, high in parts if high - low >= LEAST_TO_CUT_AGAIN]
    counts, centres, sigmas = _summary(ordered, np.sort(bounds)[1:-1])
    narrow = (counts >= LEAST_COUNT) & (sigmas <= WIDEST_LEVEL * centres)
    return centres[narrow], sigmas[narrow]


def _cuts(ordered: np.ndarray, step_us: float) -> np.ndarray:
    """Where the safe area parts sorted intervals, if the parts stand well apart."""
    cut = automatic_cut(linkage(ordered))
    cuts = np.flatnonzero(np.diff(ordered) > max(cut.height, step_us)) + 1
    if cut.area is None:
        return cuts[:0]
    apart = cut.area.upper > APART_SIGMAS * _summary(ordered, cuts)[2].min()
    return cuts if apart or (cut.clear and len(ordered) >= LEAST_TO_TRUST_A_GAP) else cuts[:0]


def _summary(ordered: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The count, median and σ of each part."""
    starts = np.r_[0, cuts]
    counts = np.diff(starts, append=len(ordered))
    ranks = starts + np.array([[0.25], [0.5], [0.75]]) * (counts - 1)
    low, centres, high = np.interp(ranks, np.arange(len(ordered)), ordered)
    sigmas = (high - low) / IQR_SIGMAS
    # A small part's quartiles can fall close together by chance.
    return counts, centres, np.maximum(sigmas, np.median(np.repeat(sigmas, counts)))


def _true_levels(
    pri_us: np.ndarray, labels: np.ndarray, centres: np.ndarray, sigmas: np.ndarray
) -> np.ndarray:
    """A level is as common as the others and no sum of them, or else it recurs regularly."""
    counts = np.bincount(labels + 1, minlength=len(centres) + 1)[1:]
    is_level = counts >= np.median(np.repeat(counts, counts)) / 4
    toa_us = np.cumsum(pri_us)
    for group, centre in enumerate(centres):
        if is_level[group] and centre > 1.9 * centres[0]:
            # A lost pulse makes a level's interval longer by another level, or by another sum.
            rest = centre - centres[is_level & (counts[group] < 0.85 * counts)]
            slack = 2 * sigmas[group]
            found = np.searchsorted(centres[:group], [rest - slack, rest + slack])
            is_level[group] = (found[0] == found[1]).all()
        if not is_level[group]:
            is_level[group] = _recurs(toa_us[labels == group], FENCE_SIGMAS * sigmas[group])
    return is_level


def _recurs(toa_us: np.ndarray, tolerance_us: float) -> bool:
    """Whether many of these times are equally far apart, as in a stagger or a dwell."""
    waits = np.sort(np.diff(toa_us))
    alike = np.searchsorted(waits, waits + 4 * tolerance_us) - np.arange(len(waits))
    return bool(alike.max(initial=0) >= 2 + 0.4 * len(toa_us))


def _beside_a_fragment(pri_us: np.ndarray, on_level: np.ndarray) -> np.ndarray:
    """A spurious pulse leaves two pieces. Beside a lone one, the other only seems a level."""
    flanked = np.r_[False, on_level[:-2] & on_level[2:], False]
    lone = flanked & ~on_level & (pri_us > 0) & (pri_us < 1.99 * pri_us[on_level].min())
    return np.convolve(lone, [True, False, True], "same")


def _beyond_an_edge(pri_us: np.ndarray, labels: np.ndarray, step_us: float) -> np.ndarray:
    """The extremes of levels that stand much further out than those of other levels do."""
    rows = np.flatnonzero(labels != NO_LEVEL)
    rows = rows[np.argsort(pri_us[rows])]
    counts = np.bincount(labels[rows])
    if len(counts) < LEVELS_TO_JUDGE_EDGES:
        return rows[:0]
    ends = np.cumsum(counts)
    extremes, inward = np.r_[ends - counts, ends - 1], np.repeat([1, -1], len(counts))
    gaps = np.abs(pri_us[rows[extremes]] - pri_us[rows[extremes + inward]])
    # A level with fewer intervals has wider gaps.
    sizes = np.tile(counts, 2)
    return rows[extremes[gaps > EDGE_GAPS * (np.mean(gaps * sizes) / sizes + step_us)]]


def _without_small_levels(labels: np.ndarray) -> np.ndarray:
    """The rest are numbered anew."""
    kept = np.bincount(labels + 1)[1:] >= LEAST_COUNT
    return np.r_[np.where(kept, np.cumsum(kept) - 1, NO_LEVEL), NO_LEVEL][labels]
