"""What arrival times say of two channels. One transmitter rests after each pulse; two do not."""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from prisim.emitters.sorting.space import thinned
from prisim.emitters.sorting.valleys import excess

MOST_GAPS = 20_000
LEAST_EVIDENCE = 9.0  # a log likelihood ratio
DEAD_QUANTILE = 0.02  # not the least interval, which a stray may have made
# Gaps between pulses of two trains, in dead times.
COLLIDING, EARLY, NEAR = 0.3, 0.7, 2.5


class Relation(Enum):
    INTERLOCKED = auto()
    """Each leaves room for the other's pulses."""
    INDEPENDENT = auto()
    UNCLEAR = auto()


class Train:
    """The sorted arrival times of one channel, or of several."""

    def __init__(self, toa_us: np.ndarray, channels: int = 1) -> None:
        self.toa_us, self.channels = toa_us, channels
        self.intervals = np.sort(thinned(np.diff(toa_us), MOST_GAPS))
        self.dead_us = self.quantile(DEAD_QUANTILE)

    def quantile(self, share: float) -> float:
        count = len(self.intervals)
        return float(self.intervals[min(count - 1, 1 + int(share * count))]) if count else 0.0

    def joined(self, *others: "Train") -> "Train":
        times = np.concatenate([train.toa_us for train in (self, *others)])
        channels = sum(train.channels for train in (self, *others))
        return Train(np.sort(times, kind="stable"), channels)

    def has_dead_time(self) -> bool:
        """Whether short intervals are far rarer than among random arrivals."""
        count, median = len(self.intervals), self.quantile(0.5)
        for share in (0.15, 0.5):
            short, by_chance = np.searchsorted(self.intervals, share * median), 1 - 0.5**share
            if median > 0 and _far_fewer(short, count, by_chance):
                return True
        return False

    def count_below(self, gap_us: float) -> float:
        share = np.searchsorted(self.intervals, gap_us) / max(1, len(self.intervals))
        return float(share * len(self.toa_us))


def form_one_train(trains: Sequence[Train]) -> bool:
    """Whether all together look like one transmitter, which a pair of channels may not reveal."""
    whole = trains[0].joined(*trains[1:])
    if not whole.has_dead_time():
        return False
    rest_us = EARLY * min(whole.quantile(0.5), *(train.quantile(0.1) for train in trains))
    crowded = np.diff(whole.toa_us, prepend=-np.inf, append=np.inf) < rest_us
    places = (np.searchsorted(whole.toa_us, thinned(train.toa_us, MOST_GAPS)) for train in trains)
    return all(np.mean(crowded[at] | crowded[at + 1]) < 0.25 for at in places)


def relation(first: Train, second: Train) -> Relation:
    sparse, dense = sorted((first, second), key=lambda train: len(train.toa_us))
    dead_us = min(first.dead_us, second.dead_us)
    if not dead_us:
        return Relation.UNCLEAR
    times = thinned(sparse.toa_us, MOST_GAPS)
    after = np.searchsorted(dense.toa_us, times).clip(1, len(dense.toa_us) - 1)
    gaps = np.minimum(np.abs(dense.toa_us[after] - times), np.abs(times - dense.toa_us[after - 1]))
    gaps /= dead_us
    if _far_fewer(np.count_nonzero(gaps < EARLY), np.count_nonzero(gaps < NEAR), EARLY / NEAR):
        return Relation.INTERLOCKED

    # Were the channels drawn at random for one train, pairs of each kind would collide alike.
    collisions = gaps[gaps < COLLIDING]
    own = sum(train.count_below(COLLIDING * dead_us) for train in (first, second))
    pairs = 2.0 * len(times) * len(dense.toa_us)
    own_pairs = float(len(first.toa_us) ** 2 + len(second.toa_us) ** 2)
    evidence = excess(float(len(collisions)), pairs, own, own_pairs)
    if evidence < LEAST_EVIDENCE or len(collisions) / pairs < 3 * own / own_pairs:
        return Relation.UNCLEAR
    return Relation.UNCLEAR if _take_turns(first, second, collisions) else Relation.INDEPENDENT


def _take_turns(first: Train, second: Train, collisions: np.ndarray) -> bool:
    """Channels visited in a cycle are equally busy, and come close but never coincide."""
    fewer, more = sorted(len(train.toa_us) / train.channels for train in (first, second))
    closest = np.mean(collisions <= np.median(collisions) / 3)
    return bool(fewer > 0.75 * more and closest < 0.03)


def _far_fewer(short: int | np.integer, count: int | np.integer, by_chance: float) -> bool:
    """Whether `short` of `count` gaps is beyond doubt well under the share that chance gives."""
    evidence = excess(float(count - short), 1 - by_chance, float(short), by_chance)
    return bool(short < 0.4 * by_chance * count and evidence > LEAST_EVIDENCE)
