"""From a fitted curve to a pattern: its PRI over one cycle, and the parameters that follow."""

import numpy as np

from prisim.estimation.curve_search import TimedCurve
from prisim.estimation.curves import MIN_INTERVAL, SINE
from prisim.estimation.fit import Fit
from prisim.estimation.rates import infer_rates
from prisim.estimation.tracking import follow_train

TURNS = np.linspace(0, 1, 129)  # at which a cycle is tabulated
MIN_RANGE = 1.1 * MIN_INTERVAL  # the least PRI over the greatest: lower, the curve was cut off
TABLE_NOISE = 0.2  # of the table's largest step, since interpolating in it is not exact
MAX_TRACKED_NOISE = 0.05  # of the shortest PRI: with more, spurious pulses would join the track
SHORTEST_SIGMAS, SHORTEST_MARGIN = 3, 0.95  # allow for noise and for an error in the least PRI
MAX_DRAWN = 4  # emitted intervals for each observed one, which bounds the memory for a long gap


def tabulate_pri(timed: TimedCurve) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each of `TURNS`: the PRI and a ramp's step between intervals, in µs; the pulses so far."""
    curve, duration_us, unit_us = timed
    part_us = duration_us / curve.cycles * TURNS[1]
    squares, steps_us = curve.compute_squares(TURNS) * unit_us**2, np.zeros(len(TURNS))
    if curve.shape != SINE:
        # With a step s between intervals, the instantaneous PRI is √(square + s²/4).
        steps_us[1:] = np.diff(squares) / part_us / 2
        steps_us[0] = steps_us[1]
        squares += steps_us**2 / 4
    pri_us = np.sqrt(np.maximum(squares, MIN_INTERVAL**2 * np.abs(squares).max()))
    return pri_us, steps_us, np.append(0, np.cumsum(2 * part_us / (pri_us[1:] + pri_us[:-1])))


def measure_curve(toa_us: np.ndarray, timed: TimedCurve) -> Fit | None:
    """The mean, range, period and rates of the pattern."""
    curve, duration_us, unit_us = timed
    pri_us, steps_us, numbers = tabulate_pri(timed)
    cycle_us, period = duration_us / curve.cycles, numbers[-1]
    # A ramp's first and last intervals are centred half a step inside its ends.
    limits_us = pri_us if curve.shape == SINE else pri_us[[0, -1]] + steps_us[[0, -1]] * [0.5, -0.5]
    min_us, max_us = limits_us.min(), limits_us.max()
    if not (min_us > MIN_RANGE * max_us and period > 2):
        return None
    values = {"mean_pri_us": cycle_us / period, "period_pulses": period}
    values |= {"min_pri_us": min_us, "max_pri_us": max_us}
    # Time warping: counted in the curve's own pulses, the train has a constant PRI of 1.
    turns = curve.phase + curve.cycles * (toa_us / duration_us - 0.5)
    whole, part = np.divmod(turns, 1)
    warped = whole * period + np.interp(part, TURNS, numbers)
    noise = curve.noise * unit_us / min_us + TABLE_NOISE * np.abs(np.diff(np.log(pri_us))).max()
    trackable = duration_us == toa_us[-1] and noise < MAX_TRACKED_NOISE
    if trackable and (track := follow_train(warped, np.ones(1), noise)).explains(toa_us):
        values |= track.compute_rates(track.count_emitted(warped, 1))
    else:
        shortest_us = min_us * max(1 - SHORTEST_SIGMAS * noise, 0.5) * SHORTEST_MARGIN
        values |= infer_rates(toa_us, shortest_us, warped[-1] - warped[0])

    def ideal() -> tuple[np.ndarray, np.ndarray]:
        last = warped[np.searchsorted(toa_us, duration_us)]
        count = int(min(last - warped[0], MAX_DRAWN * len(toa_us)))
        first = warped[0] if curve.shape == SINE else np.round(warped[0])
        whole, part = np.divmod(first + np.arange(count + 1), period)
        ends_us = (whole + np.interp(part, numbers, TURNS) - turns[0]) * cycle_us
        return ends_us[1:], np.diff(ends_us)

    return Fit(values, ideal)
