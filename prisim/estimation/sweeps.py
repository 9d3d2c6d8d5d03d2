"""Slides and wobbles: their parameters, from the curve that their intervals follow."""

from typing import NamedTuple

import numpy as np

from prisim.estimation.curves import OVERHANG, SINE, Curve, likely_cycles, refined, voted
from prisim.estimation.fit import Fit, rates_from_slivers
from prisim.estimation.tracking import follow

WINDOW = 2048  # intervals that are fitted, unless the cycle is slow
SHORT_WINDOW = 200  # for a fast cycle whose phase wanders or jumps
MAX_HARMONICS = 5
_EDGES = np.linspace(0, 1, 129)


class _Sweep(NamedTuple):
    curve: Curve
    duration_us: float
    unit_us: float
    start: float  # the turn at which a ramp begins


def fit_sweep(times: np.ndarray, shape: int) -> Fit | None:
    sweep = _fitted(times[: WINDOW + 1], shape)
    if len(times) > WINDOW + 1 and sweep.curve.cycles < 3:
        whole = _fitted(times, shape)
        sweep = whole if whole.curve.likelihood > 0.3 * sweep.curve.likelihood else sweep
    if len(times) > 2 * SHORT_WINDOW and sweep.curve.cycles > 12 and _is_loose(sweep.curve):
        short = _fitted(times[: SHORT_WINDOW + 1], shape)
        sweep = short if short.curve.likelihood > sweep.curve.likelihood + 0.1 else sweep
    return _measured(times, sweep) if sweep.curve.cycles > 0 and sweep.curve.share > 0.1 else None


def _is_loose(curve: Curve) -> bool:
    swing = np.abs(curve.terms[1:3]).max() / 2
    return bool(curve.noise > 0.08 * swing or curve.share < 0.2)


def _fitted(times: np.ndarray, shape: int) -> _Sweep:
    pri_us = np.diff(times)
    unit_us = float(np.median(pri_us))
    middles, intervals = (times[1:] - pri_us / 2) / times[-1] - 0.5, pri_us / unit_us
    middles, logs = np.minimum(middles, 0.5 - 1e-9), np.log(intervals)
    guesses = [voted(shape, middles, logs, cycles) for cycles in likely_cycles(middles, logs)]
    guesses.sort(key=lambda guess: -guess[0])
    some = slice(None, None, len(logs) // 300 + 1)
    sample = np.ascontiguousarray(middles[some]), np.ascontiguousarray(intervals[some])
    curve = max(
        (
            refined(guess, *sample, len(guess.terms), 15)[0]
            for evidence, guess in guesses[:3]
            if evidence >= 0.7 * guesses[0][0]
        ),
        key=lambda curve: curve.likelihood,
    )
    # Further terms let a slide bend and a wobble lean, where there are intervals enough.
    clean = curve.share * len(logs)
    if shape == SINE:
        period = times[-1] / unit_us / max(curve.cycles, 0.1)
        terms = 1 + 2 * int(np.clip(min(clean / 12, period / 4), 1, MAX_HARMONICS))
        curve = refined(curve, middles, intervals, terms if curve.cycles > 0.9 else 3, 5)[0]
        return _Sweep(curve, times[-1], unit_us, 0)
    curve, turns, weights = refined(curve, middles, intervals, 2, 4)
    if clean > 30 and _is_loose(curve._replace(noise=8 * curve.noise)):
        bent = refined(curve, middles, intervals, 4, 12)
        if (bent[0].likelihood - curve.likelihood) * len(logs) > 10:
            curve, turns, weights = bent
    reaches = pri_us / times[-1] * curve.cycles / 2
    return _Sweep(curve, times[-1], unit_us, _reset(turns, reaches, weights))


def _reset(turns: np.ndarray, reaches: np.ndarray, weights: np.ndarray) -> float:
    """The turn that parts the intervals at a ramp's end from those at its start.

    Each interval lasts from its turn − its reach to its turn + its reach.
    """
    near = np.flatnonzero((weights > 0.5) & (np.abs(turns - 0.5) > 0.5 - OVERHANG - reaches))
    at_end = turns[near] > 0.5
    order = np.argsort(turns[near] - at_end)
    at_end, places, reaches = at_end[order], (turns[near] - at_end)[order], reaches[near[order]]
    if not len(near):
        return 0
    cut = int(np.argmax(np.cumsum(np.append(0, 2 * at_end - 1))))
    if cut == 0:
        return float(places[0] - reaches[0])
    end = places[cut - 1] + reaches[cut - 1]
    if cut == len(near):
        return float(end)
    # As many pulses are likely to be lost on either side.
    gap = places[cut] - reaches[cut] - end
    return float(end + gap * reaches[cut - 1] / (reaches[cut - 1] + reaches[cut]))


def _measured(times: np.ndarray, sweep: _Sweep) -> Fit | None:
    curve, duration_us, unit_us, start = sweep
    cycle_us = duration_us / curve.cycles
    squares = curve.squares(start + _EDGES) * unit_us**2
    if curve.shape != SINE:
        # With a step s between intervals, the PRI that flows on between them is √(square + s²/4).
        steps_us = np.gradient(squares, cycle_us * _EDGES[1]) / 2
        squares = squares + steps_us**2 / 4
    if not squares.min() > -0.05 * squares.max():
        return None
    pri_us = np.sqrt(np.maximum(squares, 1e-4 * squares.max()))
    numbers = np.append(0, np.cumsum(2 * cycle_us * _EDGES[1] / (pri_us[1:] + pri_us[:-1])))
    period, mean_us = numbers[-1], cycle_us / numbers[-1]
    if curve.shape == SINE:
        ends_us = pri_us
        values = {"amplitude": np.ptp(pri_us) / (pri_us.max() + pri_us.min())}
    else:
        ends_us, values = pri_us[[0, -1]] + steps_us[[0, -1]] * [0.5, -0.5], {}
    if not (ends_us.min() > 0 and period > 2):
        return None
    values |= {
        "mean_pri_us": mean_us,
        "min_pri_us": ends_us.min(),
        "max_pri_us": ends_us.max(),
        "period_pulses": period,
    }

    def turns_at(times: np.ndarray) -> np.ndarray:
        return curve.phase - start + curve.cycles * (times / duration_us - 0.5)

    # Counted in the curve's own pulses, the train has a constant PRI of 1.
    whole, part = np.divmod(turns_at(times), 1)
    counted = whole * period + np.interp(part, _EDGES, numbers)
    # The table of the curve is not exact either.
    noise = curve.noise * unit_us / ends_us.min() + 0.2 * np.abs(np.diff(np.log(pri_us))).max()
    track = (
        follow(counted, np.ones(1), noise) if duration_us == times[-1] and noise < 0.05 else None
    )
    if track and track.explains(times):
        values |= track.rates(track.emitted(counted, 1))
    else:
        shortest_us = ends_us.min() * max(1 - 3 * noise, 0.5) * 0.95
        values |= rates_from_slivers(times, shortest_us, counted[-1] - counted[0])

    def ideal() -> tuple[np.ndarray, np.ndarray]:
        last = counted[np.searchsorted(times, duration_us)]
        count = int(min(last - counted[0], 4 * len(times)))
        first = counted[0] if curve.shape == SINE else np.round(counted[0])
        whole, part = np.divmod(first + np.arange(count + 1), period)
        turns = whole + np.interp(part, numbers, _EDGES)
        ends_us = (turns - turns_at(times[:1])) * cycle_us
        return ends_us[1:], np.diff(ends_us)

    return Fit(values, ideal)
