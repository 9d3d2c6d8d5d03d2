"""Which channels belong to one emitter."""

from collections.abc import Sequence

import numpy as np

from prisim.emitters.sorting.channels import Channel
from prisim.emitters.sorting.space import Space, thinned
from prisim.emitters.sorting.timing import Relation, Train, form_one_train, relation

# Coarser steps than the space allows for, such as a direction finder's sectors, part one cloud.
COARSEST_SECTOR = 8


def emitters_of(
    channels: Sequence[Channel],
    members: Sequence[np.ndarray],
    points: np.ndarray,
    toa_us: np.ndarray | None,
    space: Space,
) -> list[list[int]]:
    """The channels of each emitter. `members` holds each channel's rows, in time order.

    Channels alike in pulse width and angle are joined unless their times are independent.
    Channels less alike, or with nothing but RF to go by, are joined if their times interlock.
    """
    alike, related = _likeness(channels, members, points, space)
    trains = [Train(np.empty(0) if toa_us is None else toa_us[rows]) for rows in members]
    pending = sorted(range(len(channels)), key=lambda channel: -len(members[channel]))
    if space.names == ("rf",) and form_one_train(trains):
        return [pending]
    emitters = []
    while pending:
        emitter = [pending.pop(0)]
        train = trains[emitter[0]]
        while joining := _next_channels(train, trains, pending, alike[emitter], related[emitter]):
            emitter += joining
            pending = [channel for channel in pending if channel not in joining]
            train = train.joined(*(trains[channel] for channel in joining))
        emitters.append(emitter)
    return emitters


def _next_channels(
    train: Train, trains: list[Train], pending: list[int], alike: np.ndarray, related: np.ndarray
) -> list[int]:
    """The surest first: the fuller a train is, the better it tells what else belongs to it."""
    is_alike, is_related = alike.max(axis=0), related.max(axis=0)
    relations = {c: relation(train, trains[c]) for c in pending if is_related[c] or is_alike[c]}
    interlocked = [c for c, found in relations.items() if found is Relation.INTERLOCKED]
    unopposed = [c for c, found in relations.items() if found is Relation.UNCLEAR and is_alike[c]]
    return interlocked or unopposed[: 1 + len(unopposed) // 8]


def _likeness(
    channels: Sequence[Channel], members: Sequence[np.ndarray], points: np.ndarray, space: Space
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair: whether they differ in RF alone, and whether they might be one emitter."""
    some = [points[thinned(rows, 2000)] for rows in members]
    centres = np.array(
        [
            channel.centre + space.offsets(own, channel.centre).mean(axis=0)
            for channel, own in zip(channels, some, strict=True)
        ]
    )
    widths = np.array([channel.widths for channel in channels])
    errors = widths**2 / np.array([len(own) for own in some])[:, None]
    apart = np.abs(space.offsets(centres[:, None], centres))
    both = widths[:, None] + widths
    same = apart <= both / 4 + 4 * np.sqrt(errors[:, None] + errors)
    touching = apart <= 2 * both + 1.01 * _steps(np.concatenate(some), space)

    def in_all(holds: np.ndarray, but: str) -> np.ndarray:
        return np.asarray(holds[..., [name != but for name in space.names]].all(axis=-1))

    alike = in_all(same, but="rf") & space.witnessed
    return alike, in_all(touching, but="rf") | in_all(touching, but="pw")


def _steps(points: np.ndarray, space: Space) -> np.ndarray:
    """The usual difference between neighbouring values of each column, of those it may round to."""
    steps = []
    for column, coarsest in zip(points.T, space.coarsest_steps, strict=True):
        gaps = np.diff(np.unique(column))
        gaps = gaps[gaps <= COARSEST_SECTOR * coarsest]
        steps.append(np.median(gaps) if len(gaps) else 0)
    return np.array(steps)
