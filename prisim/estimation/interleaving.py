"""Telling interleaved steady trains from one stagger, by sequence search.

Trains with round PRIs, such as 800 and 900 µs, repeat together, and so pass for a stagger. But each
pulse of a stagger returns after the same frame, and theirs return after their own train's PRI.
"""

import numpy as np

from prisim.estimation.tracking import Trellis, follow_returns, kernel, kernel_part

PULSES = 256  # the first of a sequence: more would slow `classify` down
ANCHORS, MAX_UNSTEADY = 32, 4  # of so many first pulses, so few may be on no train, as spurious
MAX_LEAD = 1  # of such pulses over the trains found so far: giving up early saves time
MAX_LAG = 16  # the longest period, in pulses and mean intervals: longer ones look steady by luck
MIN_PERIOD = 0.5  # mean intervals: a faster train would have more pulses than the whole sequence
GATE = 0.01  # of the mean interval: wider bears more timing error, but admits more strays
MIN_RETURNS, STEADY_SHARE = 12, 0.85  # due, and met: with less, parts of a stagger pass for trains
MAX_DIVISOR = 5  # if a train's first returns were lost, the period found is a multiple of its PRI
DIVIDED_SHARE = 0.55  # of the returns in between: if most are met, the shorter period is the PRI


def find_interleaved(pri_us: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which of the `rows` are steady trains, of which one's PRI is no multiple of another's."""
    found, scratch = np.zeros(len(rows), bool), np.empty((2, PULSES))
    _search_rows(pri_us, offsets, rows, scratch, Trellis.allocate(PULSES), found)
    return found


@kernel
def _search_rows(
    pri_us: np.ndarray,
    offsets: np.ndarray,
    rows: np.ndarray,
    scratch: np.ndarray,
    trellis: Trellis,
    found: np.ndarray,
) -> None:
    """Take the train of the earliest pulse out of the sequence, until no anchor is left."""
    toa_us, periods_us = scratch[0], scratch[1]
    for place in range(len(rows)):
        first, stop = offsets[rows[place]], offsets[rows[place] + 1]
        count = stop - first + 1 if stop - first < PULSES else PULSES
        toa_us[0] = 0
        for pulse in range(1, count):
            toa_us[pulse] = toa_us[pulse - 1] + pri_us[first + pulse - 1]
        if count <= ANCHORS + MAX_LAG or toa_us[count - 1] <= 0:
            continue
        end_us, anchors_end_us = toa_us[count - 1], toa_us[ANCHORS]
        mean_us, trains, unsteady = end_us / count, 0, 0
        while count and toa_us[0] < anchors_end_us:
            links, periods_us[trains] = _find_train(toa_us[:count], end_us, mean_us, trellis)
            trains, unsteady = trains + (links > 0), unsteady + (links == 0)
            if unsteady > MAX_UNSTEADY or unsteady > trains + MAX_LEAD:
                trains = 0
                break
            # Remove the anchor and the pulses of its links, which are listed last first.
            kept = 0
            for pulse in range(1, count):
                if links and pulse == trellis.links[1, links - 1]:
                    links -= 1
                else:
                    toa_us[kept], kept = toa_us[pulse], kept + 1
            count = kept
        for one in range(trains):
            for other in range(trains):
                multiple = np.rint(periods_us[other] / periods_us[one])
                miss_us = abs(periods_us[other] - multiple * periods_us[one])
                if periods_us[other] > periods_us[one] and miss_us > GATE * mean_us * multiple:
                    found[place] = True


@kernel_part
def _find_train(
    toa_us: np.ndarray, end_us: float, mean_us: float, trellis: Trellis
) -> tuple[int, float]:
    """The number of links and the PRI, in µs, of the first pulse's steady train; or zeros."""
    for lag in range(1, len(toa_us) if len(toa_us) <= MAX_LAG else MAX_LAG + 1):
        period_us = toa_us[lag] - toa_us[0]
        if period_us < MIN_PERIOD * mean_us:
            continue
        due = int((end_us - toa_us[0]) / period_us)
        if due < MIN_RETURNS or period_us > MAX_LAG * mean_us:
            break
        met, _ = follow_returns(toa_us, period_us, GATE * mean_us, STEADY_SHARE, trellis)
        if met < STEADY_SHARE * due:
            continue
        period_us = trellis.levels_us[0]
        for divisor in range(MAX_DIVISOR, 0, -1):
            pri_us = period_us / divisor
            links, _ = follow_returns(toa_us, pri_us, GATE * mean_us, DIVIDED_SHARE, trellis)
            if divisor == 1 or links - met >= DIVIDED_SHARE * due * (divisor - 1):
                return links, trellis.levels_us[0]
    return 0, 0.0
