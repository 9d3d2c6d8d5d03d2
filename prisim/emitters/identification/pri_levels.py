"""The PRI level of each interval, setting aside those that lost and spurious pulses made.

Scattered intervals are thinned out, the rest are clustered by single linkage and cut through the
safe area, and groups that are only sums of levels, left by lost pulses, are dropped.

Most thresholds are empirical. They trade true levels missed against false ones kept.
"""

import math
from itertools import pairwise

import numpy as np

from prisim.clustering.cuts.safe_area import automatic_cut
from prisim.clustering.linkage import linkage

NO_LEVEL = -1
IQR_SIGMAS = 1.349  # a Gaussian's interquartile range, in σ
FEWEST_IN_LEVEL = 4  # intervals: fewer give no usable width
MOST_LEVELS = 1000  # bounds the time taken and the size of a signature
# Shares of the PRI: the coarsest clock tick, and the least scatter that is told from none.
COARSEST_TICK, FINEST_STEP = 5e-3, 1e-7
MOST_DISTINCT_SHARE = 0.9  # of the intervals, if times were rounded; otherwise hardly any repeat
LEAST_TICK_COHERENCE = 0.7  # the mean of cos(2π·gap / tick): 1 for multiples, about 0 by chance
WIDEST_LEVEL = 0.025  # a group whose σ is more than this share of its PRI is jitter or wobble
LEAST_SHARE_ON_LEVELS = 0.15  # with fewer intervals on them, the groups are taken for chance
SPARSEST_LEVEL = 12  # times sparser than the dense quarter of the intervals
FEWEST_TO_CUT_AGAIN = 40  # intervals: a smaller group would often be cut by chance
# Among fewer intervals a clear gap can arise by chance, so it must also be this many σ wide.
FEWEST_TO_TRUST_A_GAP, APART_SIGMAS = 200, 3
FENCE_SIGMAS = 4.5  # near Tukey's outer fence (4.7σ); a Gaussian has 7 in a million outside
RARE_SHARE = 0.25  # of the usual count: a rarer group is a level only if it recurs regularly
MOST_SUM_SHARE = 0.85  # of a level's count: its sums, which lost pulses leave, are rarer than it
LEAST_RECURRING_SHARE = 0.4  # of the waits; not all, since lost pulses spoil some
EDGE_GAPS = 6  # times the mean gap: an exponential gap is wider once in 400 times
FEWEST_LEVELS_FOR_EDGES = 8  # with fewer, one outlier inflates that mean too much


def estimate_step_us(pri_us: np.ndarray) -> float:
    """The clock tick to which the times were rounded, or a negligible step if they were not."""
    median_us = float(np.median(pri_us))
    gaps_us = np.diff(np.sort(pri_us))
    distinct_us = gaps_us[gaps_us > FINEST_STEP * median_us]
    tick_us = float(distinct_us.min(initial=math.inf))
    rounded = (
        len(distinct_us) < MOST_DISTINCT_SHARE * len(gaps_us)
        and tick_us <= COARSEST_TICK * median_us
        # Noiseless levels repeat too, but the gaps between them are no multiples of the least.
        and np.cos(2 * np.pi * distinct_us / tick_us).mean() > LEAST_TICK_COHERENCE
    )
    return tick_us if rounded else FINEST_STEP * median_us


def find_levels(pri_us: np.ndarray, step_us: float) -> np.ndarray:
    """Each interval's level, numbered from the shortest, or NO_LEVEL. O(n log n)."""
    # Dither makes a rounded level one group, and not one for each tick.
    dithered_us = pri_us + step_us * np.random.default_rng(0).uniform(-1, 1, len(pri_us))
    centres_us, sigmas_us = _find_groups(_keep_dense(np.sort(dithered_us[pri_us > 0])), step_us)
    none = np.full(len(pri_us), NO_LEVEL)
    if not 0 < len(centres_us) <= MOST_LEVELS:
        return none
    groups = _assign(dithered_us, centres_us, sigmas_us)
    kept = _confirm_levels(pri_us, groups, centres_us, sigmas_us)
    # Assign again, since a group that was dropped may have been the tail of a level.
    labels = _assign(dithered_us, centres_us[kept], sigmas_us[kept]) if kept.any() else none
    on_level = labels != NO_LEVEL
    if on_level.mean() < LEAST_SHARE_ON_LEVELS:
        return none
    labels[_find_split_intervals(pri_us, on_level)] = NO_LEVEL
    labels = _drop_small_levels(labels)
    labels[_find_edge_outliers(pri_us, labels, step_us)] = NO_LEVEL
    return _drop_small_levels(labels)


def find_nearest(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position in `ordered` that is closest to each value."""
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


def _assign(pri_us: np.ndarray, centres_us: np.ndarray, sigmas_us: np.ndarray) -> np.ndarray:
    groups = find_nearest(centres_us, pri_us)
    within = np.abs(pri_us - centres_us[groups]) <= FENCE_SIGMAS * sigmas_us[groups]
    return np.where(within, groups, NO_LEVEL)


def _keep_dense(sorted_us: np.ndarray) -> np.ndarray:
    """A k-nearest-neighbour density filter: keep the intervals in a tight run of k ∝ √n."""
    run = max(FEWEST_IN_LEVEL, round(math.sqrt(len(sorted_us)) / 6))
    spans_us = sorted_us[run - 1 :] - sorted_us[: 1 - run]
    quarter = len(spans_us) // 4
    tight = spans_us <= SPARSEST_LEVEL * np.partition(spans_us, quarter)[quarter]
    runs_begun = np.cumsum(np.pad(tight, run))
    return sorted_us[runs_begun[run:-1] > runs_begun[: -run - 1]]


def _find_groups(sorted_us: np.ndarray, step_us: float) -> tuple[np.ndarray, np.ndarray]:
    """The median and σ of each narrow group among sorted intervals."""
    bounds, waiting = [0, len(sorted_us)], [(0, len(sorted_us))]
    # Levels can lie in clusters of their own, so a large group is cut again.
    while waiting and len(bounds) <= MOST_LEVELS:
        start, end = waiting.pop()
        if cuts := (start + _find_cuts(sorted_us[start:end], step_us)).tolist():
            bounds += cuts
            parts = pairwise([start, *cuts, end])
            waiting += [(low, high) for low, high in parts if high - low >= FEWEST_TO_CUT_AGAIN]
    counts, centres_us, sigmas_us = _summarise(sorted_us, np.sort(bounds)[1:-1])
    narrow = (counts >= FEWEST_IN_LEVEL) & (sigmas_us <= WIDEST_LEVEL * centres_us)
    return centres_us[narrow], sigmas_us[narrow]


def _find_cuts(sorted_us: np.ndarray, step_us: float) -> np.ndarray:
    """Where the safe area parts sorted intervals, if the parts stand well apart."""
    cut = automatic_cut(linkage(sorted_us))
    cuts = np.flatnonzero(np.diff(sorted_us) > max(cut.height, step_us)) + 1
    if cut.area is None:
        return cuts[:0]
    apart = cut.area.upper > APART_SIGMAS * _summarise(sorted_us, cuts)[2].min()
    return cuts if apart or (cut.clear and len(sorted_us) >= FEWEST_TO_TRUST_A_GAP) else cuts[:0]


def _summarise(sorted_us: np.ndarray, cuts: np.ndarray) -> tuple[np.ndarray, ...]:
    """The count, median and σ of each part. σ comes from the interquartile range."""
    starts = np.r_[0, cuts]
    counts = np.diff(starts, append=len(sorted_us))
    ranks = starts + np.array([[0.25], [0.5], [0.75]]) * (counts - 1)
    low_us, centres_us, high_us = np.interp(ranks, np.arange(len(sorted_us)), sorted_us)
    sigmas_us = (high_us - low_us) / IQR_SIGMAS
    # A small part's quartiles can fall close together by chance.
    return counts, centres_us, np.maximum(sigmas_us, np.median(np.repeat(sigmas_us, counts)))


def _confirm_levels(
    pri_us: np.ndarray, labels: np.ndarray, centres_us: np.ndarray, sigmas_us: np.ndarray
) -> np.ndarray:
    """Which groups are levels: those that are common and no sum of others, or recur regularly."""
    counts = np.bincount(labels + 1, minlength=len(centres_us) + 1)[1:]
    is_level = counts >= RARE_SHARE * np.median(np.repeat(counts, counts))
    toa_us = np.cumsum(pri_us)
    for group, centre_us in enumerate(centres_us):
        # A lost pulse adds a level to a shorter group, which makes about twice the least or more.
        if is_level[group] and centre_us > 1.9 * centres_us[0]:
            rest_us = centre_us - centres_us[is_level & (counts[group] < MOST_SUM_SHARE * counts)]
            slack_us = 2 * sigmas_us[group]
            found = np.searchsorted(centres_us[:group], [rest_us - slack_us, rest_us + slack_us])
            is_level[group] = (found[0] == found[1]).all()
        if not is_level[group]:
            # A wait spans several intervals, so it scatters more widely than one does.
            is_level[group] = _recurs(toa_us[labels == group], 4 * FENCE_SIGMAS * sigmas_us[group])
    return is_level


def _recurs(toa_us: np.ndarray, tolerance_us: float) -> bool:
    """Whether many of the waits between these times are equal, as in a stagger or a dwell."""
    waits_us = np.sort(np.diff(toa_us))
    alike = np.searchsorted(waits_us, waits_us + tolerance_us) - np.arange(len(waits_us))
    return bool(alike.max(initial=0) >= 2 + LEAST_RECURRING_SHARE * len(toa_us))


def _find_split_intervals(pri_us: np.ndarray, on_level: np.ndarray) -> np.ndarray:
    """Mask the neighbours of each lone interval that is on no level and too short to be a sum.

    A spurious pulse splits an interval in two, so one of those neighbours only seems a level.
    """
    flanked = np.r_[False, on_level[:-2] & on_level[2:], False]
    lone = flanked & ~on_level & (pri_us > 0) & (pri_us < 1.99 * pri_us[on_level].min())
    return np.convolve(lone, [True, False, True], "same")


def _find_edge_outliers(pri_us: np.ndarray, labels: np.ndarray, step_us: float) -> np.ndarray:
    """The rows of levels' extremes that lie far further from the next value than others do."""
    rows = np.flatnonzero(labels != NO_LEVEL)
    rows = rows[np.argsort(pri_us[rows])]
    counts = np.bincount(labels[rows])
    if len(counts) < FEWEST_LEVELS_FOR_EDGES:
        return rows[:0]
    ends = np.cumsum(counts)
    extremes, inward = np.r_[ends - counts, ends - 1], np.repeat([1, -1], len(counts))
    gaps_us = np.abs(pri_us[rows[extremes]] - pri_us[rows[extremes + inward]])
    # A level with fewer intervals has wider gaps.
    sizes = np.tile(counts, 2)
    return rows[extremes[gaps_us > EDGE_GAPS * (np.mean(gaps_us * sizes) / sizes + step_us)]]


def _drop_small_levels(labels: np.ndarray) -> np.ndarray:
    """The levels that remain are numbered anew."""
    kept = np.bincount(labels + 1)[1:] >= FEWEST_IN_LEVEL
    return np.r_[np.where(kept, np.cumsum(kept) - 1, NO_LEVEL), NO_LEVEL][labels]
