"""Columns of angles, on which 359° lies beside 1°."""

import math
from collections.abc import Mapping

import numpy as np

from prisim.clustering.metrics import embed


def embed_with_angles(
    points: np.ndarray, metric: str, full_turns: Mapping[int, float]
) -> np.ndarray:
    """As `embed`. `full_turns` gives the value at which each column of angles closes its circle.

    Angles within half a circle are unrolled, which keeps their distances exact. Others are laid on
    a ring in two coordinates, where distance is the chord: within 1% of the arc up to 28°. A ring
    is standardised as one column, and is taken as uncorrelated with the rest.
    """
    if not full_turns:
        return embed(points, metric)
    straight, rings = [], []
    for index, column in enumerate(points.T):
        if index not in full_turns:
            straight.append(column)
            continue
        turn = full_turns[index]
        unrolled = unroll(column, column[0], turn)
        if np.ptp(unrolled) <= turn / 2:
            straight.append(unrolled)
            continue
        radians = column.astype(np.float64) * (math.tau / turn)
        ring = np.cos(radians), np.sin(radians)
        spread = math.hypot(*(side.std(ddof=1) for side in ring))
        radius = turn / math.tau if metric == "euclidean" else 1 / spread
        rings += [radius * side for side in ring]
    flat = [embed(np.column_stack(straight), metric)] if straight else []
    return np.column_stack([*flat, *rings])


def unroll(angles: np.ndarray, centres: np.ndarray, turn: float) -> np.ndarray:
    """Each angle, moved by whole turns to lie nearest to its centre."""
    return angles - turn * np.rint((angles - centres) / turn)


def unroll_groups(angles: np.ndarray, groups: np.ndarray, turn: float) -> np.ndarray:
    """Each angle about its group's circular mean, which lies in the range that the data use."""
    radians, groups = angles * (math.tau / turn), groups - groups.min()
    sines, cosines = (np.bincount(groups, side(radians)) for side in (np.sin, np.cos))
    means = np.arctan2(sines, cosines) * (turn / math.tau)
    return unroll(angles, (means if angles.min() < 0 else means % turn)[groups], turn)
