"""Telling interleaved steady trains from one stagger.

Trains with round PRIs, such as 800 and 900 µs, repeat together, and so pass for a stagger. But each
pulse of a stagger returns after the same frame, and theirs return after their own train's PRI.
"""

import numpy as np

from prisim.compiling import kernel, kernel_part

PULSES = 256  # the first of a sequence
ANCHORS = 32  # the first of those, of which nearly all must lie on steady trains
MOST_UNSTEADY = 4
LAGS = 16  # the longest period, in pulses
FEWEST_RETURNS = 12
TOLERANCE = 0.01  # of the mean interval
STEADY, POPULATED = 0.85, 0.55  # shares of the returns
FREE = -1


@kernel_part
def _follow(
    times: np.ndarray, owners: np.ndarray, start: int, period: float, parts: int, claim: bool
) -> float:
    """The period as measured, or 0 unless free pulses keep coming at its multiples.

    With several `parts`, each `parts`-th is known to be met, and fewer of the others need be.
    """
    tolerance, least = TOLERANCE * times[-1] / len(times), STEADY if parts == 1 else POPULATED
    pulse, latest, turn, turn_of_latest, tried, missed = start, times[start], 0, 0, 0, 0
    while claim or missed <= (1 - least) * tried + 2:
        turn += 1
        due = latest + (turn - turn_of_latest) * period
        if due + tolerance > times[-1]:
            return period if tried >= FEWEST_RETURNS and missed <= (1 - least) * tried else 0.0
        while times[pulse] < due - tolerance:
            pulse += 1
        while times[pulse] < due + tolerance and owners[pulse] != FREE:
            pulse += 1
        counted = parts == 1 or turn % parts != 0
        tried += counted
        if times[pulse] < due + tolerance:
            latest, turn_of_latest = times[pulse], turn
            period = (latest - times[start]) / turn
            owners[pulse] = start if claim else FREE
        else:
            missed += counted
    return 0.0


@kernel_part
def _claim_train(times: np.ndarray, owners: np.ndarray, start: int) -> float:
    """The shortest period at which a pulse keeps returning, or 0."""
    for later in range(start + 1, start + LAGS + 1):
        delay = times[later] - times[start]
        if delay * len(times) < 0.5 * times[-1] or not _follow(
            times, owners, start, delay, 1, False
        ):
            continue
        # If its first returns were lost, this is a multiple of the period.
        parts = 5
        while parts > 1 and not _follow(times, owners, start, delay / parts, parts, False):
            parts -= 1
        return _follow(times, owners, start, delay / parts, parts, True)
    return 0.0


@kernel_part
def _are_several(times: np.ndarray, owners: np.ndarray, periods: np.ndarray) -> bool:
    owners[:], trains, unsteady = FREE, 0, 0
    for start in range(ANCHORS):
        if owners[start] == FREE:
            periods[trains] = period = _claim_train(times, owners, start)
            trains, unsteady = trains + (period > 0), unsteady + (period == 0)
            if unsteady > MOST_UNSTEADY:
                return False
    tolerance = TOLERANCE * times[-1] / len(times)
    for shorter in periods[:trains]:
        for longer in periods[:trains]:
            multiple = np.rint(longer / shorter)
            if longer > shorter and abs(longer - multiple * shorter) > tolerance * multiple:
                return True
    return False


@kernel
def interleaved(pri_us: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Which of the `rows` are steady trains, of which one's PRI is no multiple of another's."""
    found, times, periods = np.zeros(len(rows), np.bool_), np.zeros(PULSES), np.empty(ANCHORS)
    owners = np.empty(PULSES, np.int64)
    for place, row in enumerate(rows):
        count = min(PULSES, offsets[row + 1] - offsets[row] + 1)
        for pulse in range(1, count):
            times[pulse] = times[pulse - 1] + pri_us[offsets[row] + pulse - 1]
        if count > ANCHORS + LAGS and times[count - 1] > 0:
            found[place] = _are_several(times[:count], owners, periods)
    return found
