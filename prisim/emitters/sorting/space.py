"""The space in which pulses are compared: RF, log pulse width, and angle on a circle."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

CIRCLE = 360.0
# Repeated values further apart than this are distinct settings, not a receiver's steps:
# a share of the RF, a difference of log widths, and degrees.
COARSEST_STEP = {"rf": 1.2e-3, "pw": 0.12, "aoa": 6.0}
# The noise given to a value that has none, as a share of the coarsest step.
LEAST_NOISE = 1e-4


class Space(NamedTuple):
    names: tuple[str, ...]
    """The columns that vary, of rf, pw and aoa, in that order."""
    coarsest_steps: np.ndarray
    spans: np.ndarray
    witnessed: bool
    """Whether pulse width or angle was given, if only as a constant, to vouch for a hop."""

    @property
    def angle(self) -> int:
        """The column that wraps round, or -1."""
        return len(self.names) - 1 if "aoa" in self.names else -1

    def offsets(self, points: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """`points - origin`, the short way round."""
        offsets = np.asarray(points - origin)
        if self.angle >= 0:
            offsets[..., -1] -= CIRCLE * np.rint(offsets[..., -1] / CIRCLE)
        return offsets

    def in_order(self, points: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A column's values, rising, and their rows. The circle is opened at its widest gap."""
        rows = np.argsort(points[:, column])
        values = points[rows, column]
        if column != self.angle:
            return values, rows
        first = np.diff(values, prepend=values[-1] - CIRCLE).argmax()
        values[:first] += CIRCLE
        return np.roll(values, -first), np.roll(rows, -first)

    def dithered(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Rounded values spread over their steps, which would otherwise pass for gaps."""
        spread = np.empty_like(points)
        for column, coarsest in enumerate(self.coarsest_steps):
            values, rows = self.in_order(points, column)
            levels, counts = np.unique(values, return_counts=True)
            gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
            nearest = np.minimum(gaps[:-1], gaps[1:])
            nearest[nearest > coarsest] = LEAST_NOISE * coarsest
            repeated = np.pad((counts[:-1] > 1) & (counts[1:] > 1), 1)
            below, above = (
                np.where((gap <= coarsest) & (both | (gap < 1.5 * nearest)), gap, nearest).repeat(
                    counts
                )
                for gap, both in ((gaps[:-1], repeated[:-1]), (gaps[1:], repeated[1:]))
            )
            spread[rows, column] = values + rng.uniform(-below, above) / 2
        if self.angle >= 0:
            spread[:, -1] %= CIRCLE
        return spread

    def flattened(self, points: np.ndarray, widths: np.ndarray) -> np.ndarray:
        """Coordinates whose Euclidean distances, if short, are in noise widths."""
        if self.angle < 0:
            return np.asarray(points / widths)
        turn, radius = np.radians(points[:, -1]), np.degrees(1) / widths[-1]
        ring = radius * np.cos(turn), radius * np.sin(turn)
        return np.column_stack([points[:, :-1] / widths[:-1], *ring])


def placed(columns: dict[str, np.ndarray]) -> tuple[np.ndarray, Space]:
    """(pulses, columns) points, from any of `rf` and `pw` in any unit, and `aoa` in degrees."""
    coordinates: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "rf": np.asarray,
        "pw": _log_widths,
        "aoa": lambda degrees: degrees % CIRCLE,
    }
    names = tuple(name for name in coordinates if name in columns and np.ptp(columns[name]) > 0)
    if not names:
        return np.empty((0, 0)), Space((), np.empty(0), np.empty(0), False)
    values = [coordinates[name](columns[name]) for name in names]
    steps = np.array([COARSEST_STEP[name] for name in names])
    if "rf" in names:
        steps[0] *= _typical_size(columns["rf"])
    spans = np.array([np.ptp(column) for column in values])
    return np.column_stack(values), Space(names, steps, spans, set(columns) != {"rf"})


def _log_widths(widths: np.ndarray) -> np.ndarray:
    """The logarithm, turning linear near zero: noise can take a measured width below that."""
    knee = max(-3 * widths.min(), 1e-4 * _typical_size(widths))
    return np.asarray(np.arcsinh(widths / knee))


def _typical_size(values: np.ndarray) -> float:
    return float(np.median(np.abs(thinned(values, 1000))) or np.abs(values).max())


def thinned(values: np.ndarray, most: int) -> np.ndarray:
    """At most about `most` rows, evenly spread. An odd stride does not follow alternating rows."""
    return values[:: len(values) // most | 1]
