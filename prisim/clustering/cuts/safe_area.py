"""The safe area of a dendrogram, and λ (our reading of Dudczyk 2016).

The safe area is the gap between the last merge inside a group and the first merge of two groups,
and λ is the height of that first merge. The gap is found as the largest *ratio* of consecutive
heights: the largest difference lies at the top of any complete-linkage tree. A *join* is a merge
of two clusters that are both too large to be outliers. It all takes O(n) time.
"""

import math
from typing import NamedTuple

import numpy as np

from prisim.clustering.cuts.merges import merges_up_to, size_of
from prisim.compiling import kernel

# Data with no groups reach about 2.8: halving a line divides Ward's height by 2^1.5.
CLEAR_RATIO = 3.0
# A gap narrower than this is not worth even a guess.
LEAST_RATIO = 1.2
FEW_OUTLIERS = 3
# Losing 5% of the pulses and adding 2% spoils about this share of a train's intervals.
MAX_OUTLIER_SHARE = 0.1
TAIL_SHARE = 0.05
# With more distinct values than this, repeats come from rounding and not from PRI levels.
MAX_EXACT_LEVELS = 100


class SafeArea(NamedTuple):
    """Every cut from `lower` up to just below `upper` gives the same groups, outliers aside."""

    lower: float
    upper: float
    lambda_: float
    """Equal to `upper`, unless an outlier between two groups joins them early."""
    ratio: float
    """The height of the first join over that of the merges inside groups; may be infinite."""
    clear: bool


class AutomaticCut(NamedTuple):
    height: float
    least_group: int
    """A cluster of fewer points is made of outliers."""
    area: SafeArea | None
    """None where nothing suggests a second group."""

    @property
    def clear(self) -> bool:
        return self.area is not None and self.area.clear

    @property
    def verdict(self) -> str:
        if self.area is None:
            return "There is no clear gap in the merge heights, and no sign of a second group."
        if math.isinf(self.area.ratio):
            return (
                "Each group is one repeated value. If the data are rounded, "
                "the groups may be only the steps of the rounding."
            )
        gap = f"groups merge at {self.area.ratio:,.1f} times the height of the merges inside them"
        if self.area.clear:
            return f"There is a clear gap: {gap}."
        return f"There is no clear gap, so the automatic cut is a guess: {gap}."


def automatic_cut(tree: np.ndarray) -> AutomaticCut:
    """The cut through the best gap of a valid tree, clear or not."""
    n = len(tree) + 1
    if n < 80:
        return _cut_with(tree, 1 if n < 8 else 2)[0]
    usual, settled = _cut_with(tree, max(FEW_OUTLIERS + 1, round(math.sqrt(n) / 8)))
    # Where small clusters hold too many points to be outliers, they may be the groups.
    fine, _ = _cut_with(tree, 2)
    if fine.area and fine.clear and merges_up_to(tree, fine.height) <= settled:
        beaten = usual.area and usual.clear and not usual.area.ratio < fine.area.ratio < math.inf
        return usual if beaten else fine
    return usual


def _cut_with(tree: np.ndarray, least_group: int) -> tuple[AutomaticCut, int]:
    """The best cut into groups of this size or more, and the row after which outliers are few."""
    n = len(tree) + 1
    allowed = max(min(FEW_OUTLIERS, n // 4), int(MAX_OUTLIER_SHARE * n))
    joins, settled = find_joins(tree, least_group, allowed)
    height, area = _best_gap(tree, joins[joins > settled], settled, least_group)
    return AutomaticCut(height, least_group, area), settled


def _best_gap(
    tree: np.ndarray, joins: np.ndarray, settled: int, least_group: int
) -> tuple[float, SafeArea | None]:
    heights, n = tree[:, 2], len(tree) + 1
    # Below a join, the last row that is surely inside a group. Rows between may be outliers.
    inside = np.concatenate(([settled], joins))
    repeats = _repeats(tree, heights[inside[-1]])
    # Rounding hides up to one step of every height.
    step = float(heights[repeats]) if 0 < repeats < n - 1 else 0.0
    first = int(np.searchsorted(inside, repeats))
    ratios = heights[joins[first:]] / (heights[inside[first:-1]] + step)
    ratio = float(ratios.max(initial=0))
    # Among a handful of points, wide gaps arise by chance.
    needed = CLEAR_RATIO * min(2, max(1, math.sqrt(30 / n)))

    if ratio < needed and repeats and 0 < first <= len(joins) < first + MAX_EXACT_LEVELS - 1:
        lambda_ = float(heights[joins[first - 1]])
        area = SafeArea(float(heights[repeats - 1]), lambda_, lambda_, math.inf, clear=True)
        return step / 2, area
    if ratio >= LEAST_RATIO:
        best = first + int(ratios.argmax())
        between = heights[inside[best] : joins[best] + 1]
        # Below the widest empty stretch a group takes in its own tail; above it, outliers.
        gap = _widest_gap(between, step, LEAST_RATIO)
        # A clump in the tail of one large group is no second group, unless it stands well apart.
        lopsided = _smaller_sides(tree, joins[best:]) <= TAIL_SHARE * n
        if not lopsided or _widest_gap(between, step, needed):
            lower, above = gap or (float(between[0]), float(between[-1]))
            remote = merges_up_to(tree, min(CLEAR_RATIO * between[0], lower))
            lambda_ = _unbridged_height(tree, remote, joins[best:], least_group)
            area = SafeArea(lower, float(between[-1]), lambda_, ratio, clear=ratio >= needed)
            return _middle(lower, above), area

    if inside[-1] < repeats < n - 1:
        return step / 2, None
    gap = _widest_gap(heights[max(inside[-1], repeats) :], step, needed)
    return _middle(*gap) if gap else float(heights[-1]), None


@kernel
def find_joins(tree: np.ndarray, least_group: int, allowed: int) -> tuple[np.ndarray, int]:
    """The rows that are joins, and the row after which at most `allowed` points are outliers."""
    n = len(tree) + 1
    joins = np.empty(n // least_group, np.int64)
    count, settled = 0, -1
    outliers = n if least_group > 1 else 0
    for row in range(n - 1):
        left, right = size_of(tree, int(tree[row, 0])), size_of(tree, int(tree[row, 1]))
        if outliers > allowed:
            settled = row
        if min(left, right) >= least_group:
            joins[count] = row
            count += 1
        elif left + right >= least_group:
            outliers -= left * (left < least_group) + right * (right < least_group)
    return joins[:count], settled


def _smaller_sides(tree: np.ndarray, rows: np.ndarray) -> int:
    """The points on the smaller side of each of these merges, in all."""
    made_by = tree[rows, :2].astype(np.int64) - (len(tree) + 1)
    return int(np.where(made_by < 0, 1, tree[np.maximum(made_by, 0), 3]).min(axis=1).sum())


def _repeats(tree: np.ndarray, scale: float) -> int:
    """How many merges are of equal values, or of values that differ by floating-point error.

    Intervals taken from rounded arrival times differ in their last bits, by more the later they
    are. Many exact repeats are the sign of such data, and allow the wider tolerance.
    """
    rounded = merges_up_to(tree, 0) > len(tree) / 10
    return merges_up_to(tree, scale * (1e-7 if rounded else 1e-11))


def _widest_gap(heights: np.ndarray, step: float, least: float) -> tuple[float, float] | None:
    ratios = heights[1:] / (heights[:-1] + step)
    if ratios.max(initial=0) < least:
        return None
    row = int(ratios.argmax())
    return float(heights[row]), float(heights[row + 1])


def _middle(lower: float, upper: float) -> float:
    return math.sqrt(lower) * math.sqrt(upper)


def _unbridged_height(tree: np.ndarray, start: int, joins: np.ndarray, least_group: int) -> float:
    """The height of the first join that outliers, from row `start` on, cannot have brought down.

    Under single linkage, a point between two groups splits their distance in two. Its own merge
    and the join then add up to that distance, which is no less than the other groups' least.
    """
    n, lowest = len(tree) + 1, float(tree[joins[0], 2])
    if joins[0] - start > max(FEW_OUTLIERS, len(joins) // 4):
        return lowest
    detours: dict[int, float] = {}
    suspects: list[tuple[float, float]] = []
    for row in range(start, joins[-1] + 1):
        left, right, height, _ = tree[row].tolist()
        detour = detours.get(int(left), 0) + detours.get(int(right), 0)
        if min(size_of(tree, int(left)), size_of(tree, int(right))) < least_group:
            detours[n + row] = detour + height
        elif detour:
            suspects.append((height, height + detour))
        else:
            return next((own for own, direct in suspects if direct < 0.95 * height), height)
    return lowest
