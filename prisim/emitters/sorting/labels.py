"""From pulses' measurements to an emitter for each."""

import numpy as np

from prisim.emitters.sorting.channel_search import FEWEST_PULSES, find_channels
from prisim.emitters.sorting.channels import STRAY, fit_channel
from prisim.emitters.sorting.clutter import is_omnidirectional
from prisim.emitters.sorting.joining import join_channels
from prisim.emitters.sorting.space import embed


def label_emitters(
    columns: dict[str, np.ndarray], toa_us: np.ndarray | None, count: int
) -> np.ndarray:
    """Label each of `count` pulses in time order: 0 is the busiest emitter, -1 a stray.

    `columns` holds any of `rf` and `pw`, in any unit, and `aoa` in degrees.
    """
    points, space = embed(columns if count else {})
    if not space.names:
        return np.zeros(count, np.int32)
    channels, labels = find_channels(points, toa_us, space)
    members = group_rows(labels, len(channels))
    kept = [channel for channel, rows in enumerate(members) if len(rows) >= FEWEST_PULSES]
    if not kept:  # Nothing stands out, so the pulses are one emitter or all strays.
        is_noise = is_omnidirectional(fit_channel(points, space), space)
        return np.full(count, STRAY if is_noise else 0, np.int32)
    members = [members[channel] for channel in kept]
    channels = [channels[channel] for channel in kept]
    emitters = join_channels(channels, members, points, toa_us, space)
    emitters.sort(key=lambda emitter: -sum(len(members[channel]) for channel in emitter))
    labels.fill(STRAY)
    for label, emitter in enumerate(emitters):
        for channel in emitter:
            labels[members[channel]] = label
    return labels


def group_rows(labels: np.ndarray, count: int) -> list[np.ndarray]:
    """Group the rows by label, from 0 to `count` - 1, each group rising. Strays are left out."""
    # NumPy sorts narrow integers by radix, in linear time.
    order = np.argsort(labels.astype(np.min_scalar_type(-count - 1)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(labels + 1, minlength=count + 1)))[1:-1]
