"""The space in which pulses are compared: RF, log pulse width, and angle on a circle."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

CIRCLE_DEG = 360.0
# Repeated values further apart than this are distinct settings, not a receiver's quantisation.
# The steps are a share of the RF, a difference of log pulse widths, and degrees.
COARSEST_STEP = {"rf": 1.2e-3, "pw": 0.12, "aoa": 6.0}
LEAST_DITHER = 1e-4  # of the coarsest step, so that a noiseless value still has a spread
MEDIAN_SAMPLE = 1000  # rows enough for a median, whose error is then 4% of σ


class Space(NamedTuple):
    names: tuple[str, ...]
    """The columns that vary, of rf, pw and aoa, in that order."""
    coarsest_steps: np.ndarray
    spans: np.ndarray
    has_pw_or_aoa: bool
    """Either one, even if constant, can show that channels at two RFs are one emitter."""

    @property
    def angle_column(self) -> int:
        """The column that wraps round, or -1."""
        return len(self.names) - 1 if "aoa" in self.names else -1

    def subtract(self, points: np.ndarray, origin: np.ndarray) -> np.ndarray:
        """`points - origin`, with the angle taken the short way round."""
        offsets = np.asarray(points - origin)
        if self.angle_column >= 0:
            offsets[..., -1] -= CIRCLE_DEG * np.rint(offsets[..., -1] / CIRCLE_DEG)
        return offsets

    def sort_column(self, points: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A column's values, rising, and their rows. The circle is opened at its widest gap."""
        rows = np.argsort(points[:, column])
        values = points[rows, column]
        if column != self.angle_column:
            return values, rows
        first = np.diff(values, prepend=values[-1] - CIRCLE_DEG).argmax()
        values[:first] += CIRCLE_DEG
        return np.roll(values, -first), np.roll(rows, -first)

    def dither(self, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Spread quantised values uniformly over their steps, which would pass for gaps."""
        dithered = np.empty_like(points)
        for column, coarsest in enumerate(self.coarsest_steps):
            values, rows = self.sort_column(points, column)
            below, above = _find_steps(values, coarsest)
            dithered[rows, column] = values + rng.uniform(-below, above) / 2
        if self.angle_column >= 0:
            dithered[:, -1] %= CIRCLE_DEG
        return dithered

    def standardise(self, points: np.ndarray, sigmas: np.ndarray) -> np.ndarray:
        """Scale so that short Euclidean distances are in σ. The angle becomes two coordinates."""
        if self.angle_column < 0:
            return np.asarray(points / sigmas)
        angle_rad, radius = np.radians(points[:, -1]), np.degrees(1) / sigmas[-1]
        ring = radius * np.cos(angle_rad), radius * np.sin(angle_rad)
        return np.column_stack([points[:, :-1] / sigmas[:-1], *ring])


def embed(columns: dict[str, np.ndarray]) -> tuple[np.ndarray, Space]:
    """(pulses, columns) points, from any of `rf` and `pw` in any unit, and `aoa` in degrees."""
    coordinates: dict[str, Callable[[np.ndarray], np.ndarray]] = {
        "rf": np.asarray,
        "pw": _compress_pulse_widths,
        "aoa": lambda aoa_deg: aoa_deg % CIRCLE_DEG,
    }
    names = tuple(name for name in coordinates if name in columns and np.ptp(columns[name]) > 0)
    if not names:
        return np.empty((0, 0)), Space((), np.empty(0), np.empty(0), False)
    values = [coordinates[name](columns[name]) for name in names]
    steps = np.array([COARSEST_STEP[name] for name in names])
    if "rf" in names:
        steps[0] *= _estimate_magnitude(columns["rf"])
    spans = np.array([np.ptp(column) for column in values])
    return np.column_stack(values), Space(names, steps, spans, set(columns) != {"rf"})


def average_angles(angles_deg: np.ndarray) -> float:
    """The circular mean, in degrees from -180 to 180."""
    return float(np.angle(np.exp(1j * np.radians(angles_deg)).sum(), deg=True))


def subsample(values: np.ndarray, most: int) -> np.ndarray:
    """Up to about `most` rows, evenly spread. An odd stride does not alias alternating rows."""
    return values[:: len(values) // most | 1]


def _find_steps(ordered: np.ndarray, coarsest: float) -> list[np.ndarray]:
    """The quantisation step below each of the sorted values, and the step above it."""
    levels, counts = np.unique(ordered, return_counts=True)
    gaps = np.diff(levels, prepend=-np.inf, append=np.inf)
    nearest = np.minimum(gaps[:-1], gaps[1:])
    nearest[nearest > coarsest] = LEAST_DITHER * coarsest
    both_repeat = np.pad((counts[:-1] > 1) & (counts[1:] > 1), 1)
    steps = []
    for side in (slice(None, -1), slice(1, None)):
        # A gap counts if it parts two repeated values, or is closer to one step than to two.
        is_step = (gaps[side] <= coarsest) & (both_repeat[side] | (gaps[side] < 1.5 * nearest))
        steps.append(np.where(is_step, gaps[side], nearest).repeat(counts))
    return steps


def _compress_pulse_widths(pw: np.ndarray) -> np.ndarray:
    """arcsinh, a logarithm that is linear near zero, since noise can make a width negative."""
    # The linear part covers the noise that negative widths reveal, and is otherwise negligible.
    knee = max(-3 * pw.min(), 1e-4 * _estimate_magnitude(pw))
    return np.asarray(np.arcsinh(pw / knee))


def _estimate_magnitude(values: np.ndarray) -> float:
    return float(np.median(np.abs(subsample(values, MEDIAN_SAMPLE))) or np.abs(values).max())
