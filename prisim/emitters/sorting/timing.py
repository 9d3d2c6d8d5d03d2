"""What arrival times say of two channels.

One transmitter has a dead time after each pulse, whereas the pulses of two may coincide. The
thresholds are empirical. They trade hopping emitters split against distinct emitters joined.
"""

from collections.abc import Sequence
from enum import Enum, auto

import numpy as np

from prisim.emitters.sorting.space import subsample
from prisim.emitters.sorting.valleys import compare_rates

MOST_GAPS = 20_000  # bounds the time that a test takes
LEAST_LLR = 9.0  # about a 4σ event
DEAD_TIME_QUANTILE = 0.02  # not the least interval, which a stray may have made
# Upper bounds on the gap between pulses of two trains, in dead times.
COINCIDENT, EARLY, NEAR = 0.3, 0.7, 2.5
MOST_SHARE_OF_CHANCE = 0.4  # of short gaps: strays leave some even inside a dead time
MOST_CROWDED_SHARE = 0.25  # of a channel's pulses, if it is to belong to one train with the rest
LEAST_COINCIDENCE_RATIO = 3  # the rate between independent trains, over the rate within each
LEAST_BALANCE = 0.75  # the ratio of the counts of channels that take turns, allowing for losses
MOST_CLOSEST_SHARE = 0.03  # of coincidences under a third of their median gap; chance gives 1/6


class Relation(Enum):
    INTERLOCKED = auto()
    """Each keeps out of the other's dead time."""
    INDEPENDENT = auto()
    UNCLEAR = auto()


class Train:
    """The sorted arrival times of one channel, or of several."""

    def __init__(self, toa_us: np.ndarray, channels: int = 1) -> None:
        self.toa_us, self.channels = toa_us, channels
        self.intervals_us = np.sort(subsample(np.diff(toa_us), MOST_GAPS))
        self.dead_time_us = self.take_quantile_us(DEAD_TIME_QUANTILE)

    def take_quantile_us(self, share: float) -> float:
        count = len(self.intervals_us)
        return float(self.intervals_us[min(count - 1, 1 + int(share * count))]) if count else 0.0

    def merge(self, *others: "Train") -> "Train":
        toa_us = np.concatenate([train.toa_us for train in (self, *others)])
        channels = sum(train.channels for train in (self, *others))
        return Train(np.sort(toa_us, kind="stable"), channels)

    def has_dead_time(self) -> bool:
        """Whether short intervals are far rarer than in a Poisson process.

        There, a share 1 − 2^−f of them is under f × the median. The smaller f suits a train whose
        intervals vary widely, and the larger needs fewer pulses.
        """
        count, median_us = len(self.intervals_us), self.take_quantile_us(0.5)
        return median_us > 0 and any(
            _is_deficit(np.searchsorted(self.intervals_us, f * median_us), count, 1 - 0.5**f)
            for f in (0.15, 0.5)
        )

    def count_below(self, gap_us: float) -> float:
        share = np.searchsorted(self.intervals_us, gap_us) / max(1, len(self.intervals_us))
        return float(share * len(self.toa_us))


def form_one_train(trains: Sequence[Train]) -> bool:
    """Whether all together look like one transmitter, which a pair of channels may not reveal."""
    whole = trains[0].merge(*trains[1:])
    if not whole.has_dead_time():
        return False
    pri_us = min(whole.take_quantile_us(0.5), *(train.take_quantile_us(0.1) for train in trains))
    crowded = np.diff(whole.toa_us, prepend=-np.inf, append=np.inf) < EARLY * pri_us
    rows = (np.searchsorted(whole.toa_us, subsample(train.toa_us, MOST_GAPS)) for train in trains)
    return all(np.mean(crowded[at] | crowded[at + 1]) < MOST_CROWDED_SHARE for at in rows)


def relate_trains(first: Train, second: Train) -> Relation:
    """Test the gaps from each pulse of the sparser train to the nearest pulse of the other."""
    sparse_us, dense_us = sorted((first.toa_us, second.toa_us), key=len)
    dead_time_us = min(first.dead_time_us, second.dead_time_us)
    if not dead_time_us:
        return Relation.UNCLEAR
    toa_us = subsample(sparse_us, MOST_GAPS)
    after = np.searchsorted(dense_us, toa_us).clip(1, len(dense_us) - 1)
    gaps = np.minimum(np.abs(dense_us[after] - toa_us), np.abs(toa_us - dense_us[after - 1]))
    gaps /= dead_time_us
    if _is_deficit(np.count_nonzero(gaps < EARLY), np.count_nonzero(gaps < NEAR), EARLY / NEAR):
        return Relation.INTERLOCKED

    # If one train chose its channels at random, pairs of pulses would coincide at the same rate
    # between the channels as within them.
    between = gaps[gaps < COINCIDENT]
    within = sum(train.count_below(COINCIDENT * dead_time_us) for train in (first, second))
    pairs_between = 2.0 * len(toa_us) * len(dense_us)
    pairs_within = float(len(sparse_us) ** 2 + len(dense_us) ** 2)
    independent = (
        compare_rates(float(len(between)), pairs_between, within, pairs_within) >= LEAST_LLR
        and len(between) / pairs_between >= LEAST_COINCIDENCE_RATIO * within / pairs_within
        and not _take_turns(first, second, between)
    )
    return Relation.INDEPENDENT if independent else Relation.UNCLEAR


def _take_turns(first: Train, second: Train, gaps: np.ndarray) -> bool:
    """Channels visited in a cycle are equally busy, and their `gaps` keep away from zero."""
    fewer, more = sorted(len(train.toa_us) / train.channels for train in (first, second))
    closest_share = np.mean(gaps <= np.median(gaps) / 3)
    return bool(fewer > LEAST_BALANCE * more and closest_share < MOST_CLOSEST_SHARE)


def _is_deficit(short: int | np.integer, count: int | np.integer, chance: float) -> bool:
    """A binomial likelihood-ratio test that `short` of `count` gaps is far below `chance`."""
    llr = compare_rates(float(count - short), 1 - chance, float(short), chance)
    return bool(short < MOST_SHARE_OF_CHANCE * chance * count and llr > LEAST_LLR)
