"""A channel is one cluster of pulses: an emitter at one setting of RF and pulse width.

Its density is Student's t with a diagonal covariance, since receivers' errors have heavier tails
than a Gaussian. A distance "in σ" is the Mahalanobis distance under that covariance.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prisim.compiling import kernel, kernel_part
from prisim.emitters.sorting.space import (
    CIRCLE_DEG,
    MEDIAN_SAMPLE,
    Space,
    average_angles,
    subsample,
)

STRAY = -1
STUDENT_DOF = 8.0  # degrees of freedom: with fewer, a busy channel takes more of its neighbours
SIGMAS_PER_MAD = 1.4826  # for a Gaussian
LEAST_SIGMA = 1e-9  # of the coarsest step, so that no distance divides by zero


class Channel(NamedTuple):
    centre: np.ndarray
    sigmas: np.ndarray
    pulses: float = 1.0
    """How many it is expected to hold: its weight in the mixture."""
    gate_sigmas: float = math.inf
    """The distance beyond which a pulse is more likely a stray."""


def fit_channel(points: np.ndarray, space: Space) -> Channel:
    """Fit each column's median and median absolute deviation (MAD), which strays do not sway."""
    sample = subsample(points, MEDIAN_SAMPLE)
    origin = sample[0].copy()
    if space.angle_column >= 0:
        origin[-1] = average_angles(sample[:, -1])
    offsets = space.subtract(sample, origin)
    middle = _take_medians(offsets)
    # The MAD of a few points may be far too small, so the last factor errs on the wide side.
    sigmas = SIGMAS_PER_MAD * _take_medians(np.abs(offsets - middle)) * (1 + 4 / len(sample))
    sigmas = np.maximum(sigmas, LEAST_SIGMA * space.coarsest_steps)
    return Channel(origin + middle, sigmas, len(points))


def _take_medians(values: np.ndarray) -> np.ndarray:
    # np.median takes several times as long on so few rows.
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)


def pool_sigmas(channels: Sequence[Channel]) -> np.ndarray:
    """Each column's noise: the median of the channels' σ, weighted by √pulses."""
    sigmas = np.array([channel.sigmas for channel in channels])
    weights = np.sqrt([channel.pulses for channel in channels])
    return np.asarray(np.quantile(sigmas, 0.5, axis=0, weights=weights, method="inverted_cdf"))


def measure_mahalanobis(points: np.ndarray, channel: Channel, space: Space) -> np.ndarray:
    """Each pulse's distance from the channel's centre: √Σ((x − centre) / σ)²."""
    distances = np.empty(len(points))
    _measure(points, channel.centre, 1 / channel.sigmas, space.angle_column, distances)
    return distances


def assign_pulses(points: np.ndarray, channels: Sequence[Channel], space: Space) -> np.ndarray:
    """Each pulse's most probable channel, of those whose gate holds it. O(pulses × channels)."""
    centres, sigmas, pulses, gates = map(np.array, zip(*channels, strict=True))
    log_peaks = np.log(pulses) - np.log(sigmas).sum(axis=1)
    labels = np.empty(len(points), np.int32)
    _assign(points, centres, 1 / sigmas, log_peaks, gates**2, space.angle_column, labels)
    return labels


@kernel_part
def _square_offset(offset: float, per_sigma: float, wraps: bool) -> float:
    if wraps:
        offset -= CIRCLE_DEG * np.rint(offset / CIRCLE_DEG)
    return (offset * per_sigma) ** 2


@kernel
def _measure(
    points: np.ndarray, centre: np.ndarray, per_sigma: np.ndarray, angle: int, out: np.ndarray
) -> None:
    for row in range(len(points)):
        square = 0.0
        for axis in range(len(centre)):
            offset = points[row, axis] - centre[axis]
            square += _square_offset(offset, per_sigma[axis], axis == angle)
        out[row] = math.sqrt(square)


@kernel
def _assign(
    points: np.ndarray,
    centres: np.ndarray,
    per_sigma: np.ndarray,
    log_peaks: np.ndarray,
    squared_gates: np.ndarray,
    angle: int,
    labels: np.ndarray,
) -> None:
    columns = points.shape[1]
    for row in range(len(points)):
        best, labels[row] = -math.inf, STRAY
        for channel in range(len(centres)):
            square = 0.0
            for axis in range(columns):
                offset = points[row, axis] - centres[channel, axis]
                square += _square_offset(offset, per_sigma[channel, axis], axis == angle)
                if square > squared_gates[channel]:
                    break
            else:
                fall = (STUDENT_DOF + columns) / 2 * math.log1p(square / STUDENT_DOF)
                if log_peaks[channel] - fall > best:
                    best, labels[row] = log_peaks[channel] - fall, channel
