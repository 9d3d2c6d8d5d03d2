"""Which channels belong to one emitter."""

from collections.abc import Sequence

import numpy as np

from prisim.emitters.sorting.channels import Channel
from prisim.emitters.sorting.space import Space, subsample
from prisim.emitters.sorting.timing import Relation, Train, form_one_train, relate_trains

MEAN_SAMPLE = 2000  # pulses enough for a mean, whose error is then about 2% of σ
# Two centres are the same within this many σ, plus this many standard errors of their difference.
SAME_SIGMAS, SAME_ERRORS = 0.5, 4
ADJACENT_SIGMAS = 4  # or they may be parts of one cluster, within this many σ and one step
# Steps too coarse to be dithered, such as a direction finder's sectors, cut one cluster in parts.
# Up to this many times the space's coarsest step, they still count as steps here.
COARSEST_SECTOR = 8
UNCLEAR_ONE_IN = 8  # of unclear channels are joined between tests: more is quicker but rasher


def join_channels(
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
    alike, related = _compare_centres(channels, members, points, space)
    trains = [Train(np.empty(0) if toa_us is None else toa_us[rows]) for rows in members]
    pending = sorted(range(len(channels)), key=lambda channel: -len(members[channel]))
    if space.names == ("rf",) and form_one_train(trains):
        return [pending]
    emitters = []
    while pending:
        emitter = [pending.pop(0)]
        train = trains[emitter[0]]
        while joining := _choose_next(train, trains, pending, alike[emitter], related[emitter]):
            emitter += joining
            pending = [channel for channel in pending if channel not in joining]
            train = train.merge(*(trains[channel] for channel in joining))
        emitters.append(emitter)
    return emitters


def _choose_next(
    train: Train, trains: list[Train], pending: list[int], alike: np.ndarray, related: np.ndarray
) -> list[int]:
    """Choose the surest channels first, since a fuller train tells better what else is its own."""
    is_alike, is_candidate = alike.max(axis=0), (alike | related).max(axis=0)
    relations = {c: relate_trains(train, trains[c]) for c in pending if is_candidate[c]}
    interlocked = [c for c, found in relations.items() if found is Relation.INTERLOCKED]
    unclear = [c for c, found in relations.items() if found is Relation.UNCLEAR and is_alike[c]]
    return interlocked or unclear[: 1 + len(unclear) // UNCLEAR_ONE_IN]


def _compare_centres(
    channels: Sequence[Channel], members: Sequence[np.ndarray], points: np.ndarray, space: Space
) -> tuple[np.ndarray, np.ndarray]:
    """Two (channels, channels) masks: the same but for RF; adjacent but for RF or pulse width."""
    samples = [points[subsample(rows, MEAN_SAMPLE)] for rows in members]
    means = np.array(
        [
            channel.centre + space.subtract(sample, channel.centre).mean(axis=0)
            for channel, sample in zip(channels, samples, strict=True)
        ]
    )
    sigmas = np.array([channel.sigmas for channel in channels])
    variances = sigmas**2 / np.array([len(sample) for sample in samples])[:, None]
    apart = np.abs(space.subtract(means[:, None], means))
    sigma, error = (sigmas[:, None] + sigmas) / 2, np.sqrt(variances[:, None] + variances)
    same = apart <= SAME_SIGMAS * sigma + SAME_ERRORS * error
    # The extra 1% keeps floating-point error from parting values exactly one step apart.
    steps = 1.01 * _estimate_steps(np.concatenate(samples), space)
    adjacent = apart <= ADJACENT_SIGMAS * sigma + steps

    def holds_in_all(mask: np.ndarray, but: str) -> np.ndarray:
        return np.asarray(mask[..., [name != but for name in space.names]].all(axis=-1))

    alike = holds_in_all(same, but="rf") & space.has_pw_or_aoa
    return alike, holds_in_all(adjacent, but="rf") | holds_in_all(adjacent, but="pw")


def _estimate_steps(points: np.ndarray, space: Space) -> np.ndarray:
    """Each column's quantisation step: the median gap between neighbouring values."""
    steps = []
    for column, coarsest in zip(points.T, space.coarsest_steps, strict=True):
        gaps = np.diff(np.unique(column))
        gaps = gaps[gaps <= COARSEST_SECTOR * coarsest]
        steps.append(np.median(gaps) if len(gaps) else 0)
    return np.array(steps)
