"""A channel is one cloud of pulses: an emitter at one setting of RF and pulse width."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from prisim.compiling import kernel, kernel_part
from prisim.emitters.sorting.space import CIRCLE, Space, thinned

STRAY = -1
# A channel's density is Student's t, since receivers' errors have heavier tails than a Gaussian.
FREEDOM = 8.0
MAD_TO_SIGMA = 1.4826


class Channel(NamedTuple):
    centre: np.ndarray
    widths: np.ndarray
    pulses: float = 1.0
    """How many it is expected to hold."""
    reach: float = math.inf
    """The distance, in widths, beyond which a pulse is more likely a stray."""


def fitted(points: np.ndarray, space: Space) -> Channel:
    """By medians, which strays do not sway. A few points get a width that errs on the wide side."""
    some = thinned(points, 1000)
    origin = some[0].copy()
    if space.angle >= 0:
        origin[-1] = np.angle(np.exp(1j * np.radians(some[:, -1])).sum(), deg=True)
    offsets = space.offsets(some, origin)
    middle = _medians(offsets)
    widths = MAD_TO_SIGMA * _medians(np.abs(offsets - middle)) * (1 + 4 / len(some))
    return Channel(origin + middle, np.maximum(widths, 1e-9 * space.coarsest_steps), len(points))


def _medians(values: np.ndarray) -> np.ndarray:
    # np.median takes several times as long on so few rows.
    ordered = np.sort(values, axis=0)
    return np.asarray((ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2)


def distances(points: np.ndarray, channel: Channel, space: Space) -> np.ndarray:
    """From the channel's centre, in its widths."""
    found = np.empty(len(points))
    _measure(points, channel.centre, 1 / channel.widths, space.angle, found)
    return found


def assigned(points: np.ndarray, channels: Sequence[Channel], space: Space) -> np.ndarray:
    """Each pulse's likeliest channel, of those that reach it. O(pulses * channels)."""
    centres, widths, pulses, reaches = map(np.array, zip(*channels, strict=True))
    peaks = np.log(pulses) - np.log(widths).sum(axis=1)
    labels = np.empty(len(points), np.int32)
    _assign(points, centres, 1 / widths, peaks, reaches**2, space.angle, labels)
    return labels


@kernel_part
def _squared(offset: float, per_width: float, wraps: bool) -> float:
    if wraps:
        offset -= CIRCLE * np.rint(offset / CIRCLE)
    return (offset * per_width) ** 2


@kernel
def _measure(
    points: np.ndarray, centre: np.ndarray, per_width: np.ndarray, angle: int, found: np.ndarray
) -> None:
    for row in range(len(points)):
        square = 0.0
        for axis in range(len(centre)):
            square += _squared(points[row, axis] - centre[axis], per_width[axis], axis == angle)
        found[row] = math.sqrt(square)


@kernel
def _assign(
    points: np.ndarray,
    centres: np.ndarray,
    per_width: np.ndarray,
    peaks: np.ndarray,
    limits: np.ndarray,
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
                square += _squared(offset, per_width[channel, axis], axis == angle)
                if square > limits[channel]:
                    break
            else:
                density = peaks[channel] - (FREEDOM + columns) / 2 * math.log1p(square / FREEDOM)
                if density > best:
                    best, labels[row] = density, channel
