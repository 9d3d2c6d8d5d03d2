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


def fit_sweep(times: np.ndarray, shape: int) -> Fit | None:
    sweep = _fitted(times[: WINDOW + 1], shape)
    if len(times) > WINDOW + 1 and sweep.curve.cycles < 3:
        whole = _fitted(times, shape)
        sweep = whole if whole.curve.likelihood > 0.3 * sweep.curve.likelihood else sweep
    if len(times) > 2 * SHORT_WINDOW and sweep.curve.cycles > 12 and _is_loose(sweep.curve):
        short = _fitted(times[: SHORT_WINDOW + 1], shape)
        sweep = short if short.curve.likelihood > sweep.curve.likelihood + 0.1 else sweep
    if not (sweep.curve.cycles > 0 and sweep.curve.share > 0.1):
        return None
    return _measured(times, sweep if shape == SINE else _whole(sweep))


def _is_loose(curve: Curve) -> bool:
    swing = np.abs(curve.terms[1:3]).max() / 2
    return bool(curve.noise > 0.08 * swing or curve.share < 0.2)


def _fitted(times: np.ndarray, shape: int) -> _Sweep:
    pri_us = np.diff(times)
    unit_us = float(np.median(pri_us))
    middles, intervals = (times[1:] - pri_us / 2) / times[-1] - 0.5, pri_us / unit_us
    curve = _likeliest(shape, middles, intervals)
    if shape == SINE:
        return _Sweep(_settled(curve, middles, intervals, intervals.sum(), 3), times[-1], unit_us)
    reaches = pri_us / times[-1] * curve.cycles / 2
    for _ in range(3):
        curve, turns, weights = refined(curve, middles, intervals, len(curve.terms), 3)
        start = _reset(turns, reaches, weights)
        curve = curve.starting_at(start)
        if abs(start) < OVERHANG / 2:
            break
    # Further terms let a slide bend, where the intervals ask for it.
    if curve.share * len(intervals) > 30 and curve.noise > 0.003 * abs(curve.terms[1]):
        bent, turns, weights = refined(curve, middles, intervals, 4, 12)
        if (bent.likelihood - curve.likelihood) * len(intervals) > 10:
            curve = bent.starting_at(_reset(turns, reaches, weights))
    return _Sweep(curve, times[-1], unit_us)


def _likeliest(shape: int, middles: np.ndarray, intervals: np.ndarray) -> Curve:
    logs = np.log(intervals)
    some = slice(None, None, len(logs) // 300 + 1)
    sample = np.ascontiguousarray(middles[some]), np.ascontiguousarray(intervals[some])
    span = intervals.sum()
    first, *others = likely_cycles(middles, logs)
    evidence, guess = voted(shape, middles, logs, first)
    curves = [_settled(guess, *sample, span, 12)]
    if _is_loose(curves[0]) or curves[0].share < 0.3 or _skipped(curves[0], *sample):
        guesses = [voted(shape, middles, logs, cycles) for cycles in others]
        guesses.sort(key=lambda guess: -guess[0])
        for own, guess in guesses[:3]:
            if own > 0.6 * max(evidence, guesses[0][0]):
                curves.append(_settled(guess, *sample, span, 12))
        best = max(curves, key=lambda curve: curve.likelihood)
        for parts in _skipped(best, *sample):
            guess = voted(shape, middles, logs, best.cycles / parts)[1]
            curves.append(_settled(guess, *sample, span, 12))
    return max(curves, key=lambda curve: curve.likelihood)


def _skipped(curve: Curve, middles: np.ndarray, intervals: np.ndarray) -> list[int]:
    """Each n for which the intervals on the curve keep to one cycle in n.

    The lower part of a deep curve fits a curve that is twice as fast, in every other cycle.
    """
    weights = refined(curve, middles, intervals, len(curve.terms), 1)[2]
    on_curve, parts = middles[weights > 0.5], np.arange(2, 5)
    sums = np.exp(2j * np.pi * curve.cycles * np.outer(1 / parts, on_curve)).sum(axis=1)
    return parts[(np.abs(sums) > 0.3 * len(on_curve)) & (curve.cycles > 0.7 * parts)].tolist()


def _settled(
    curve: Curve, middles: np.ndarray, intervals: np.ndarray, span: float, rounds: int
) -> Curve:
    """Refined. A wobble gets the harmonics that it has pulses for; `span` is the duration."""
    if curve.shape != SINE or len(curve.terms) == 3:
        curve = refined(curve, middles, intervals, len(curve.terms), rounds)[0]
        if curve.shape != SINE or curve.cycles < 0.9:
            return curve
    period = span / curve.cycles / np.sqrt(abs(curve.terms[0]))
    harmonics = int(max(min(curve.share * len(middles) / 8, period / 3, MAX_HARMONICS), 1))
    return refined(curve, middles, intervals, max(1 + 2 * harmonics, len(curve.terms)), rounds)[0]


def _reset(turns: np.ndarray, reaches: np.ndarray, weights: np.ndarray) -> float:
    """The turn that parts the intervals at a ramp's end from those at its start.

    Each interval lasts from its turn − its reach to its turn + its reach.
    """
    near = np.flatnonzero((weights > 0.5) & (np.abs(turns - 0.5) > 0.5 - OVERHANG - reaches))
    if not len(near):
        return 0
    near = near[np.argsort((turns[near] + 0.5) % 1)]
    at_end, reaches = turns[near] > 0.5, reaches[near]
    edges = turns[near] + np.where(at_end, reaches - 1, -reaches)
    cut = int(np.argmax(np.cumsum(np.append(0, 2 * at_end - 1))))
    end, start = max(cut - 1, 0), min(cut, len(near) - 1)
    longer = end if reaches[end] > reaches[start] else start
    if edges[start] - edges[end] < 1.6 * reaches[longer]:
        # The longest intervals meet the reset. Few spoilt ones pass for them, unlike the shortest.
        meeting = (at_end == at_end[longer]) & (np.abs(edges - edges[longer]) < reaches[longer])
        return float(edges[meeting].mean())
    # As many pulses are likely to be lost on either side.
    return float(np.average(edges[[end, start]], weights=reaches[[start, end]]))


def _profile(sweep: _Sweep) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At each of `_EDGES`: the PRI, a ramp's step between intervals, and the pulses so far."""
    curve, duration_us, unit_us = sweep
    part_us = duration_us / curve.cycles * _EDGES[1]
    squares, steps_us = curve.squares(_EDGES) * unit_us**2, np.zeros(len(_EDGES))
    if curve.shape != SINE:
        # With a step s between intervals, the PRI that flows on between them is √(square + s²/4).
        steps_us[1:] = np.diff(squares) / part_us / 2
        steps_us[0] = steps_us[1]
        squares += steps_us**2 / 4
    pri_us = np.sqrt(np.maximum(squares, 1e-4 * np.abs(squares).max()))
    return pri_us, steps_us, np.append(0, np.cumsum(2 * part_us / (pri_us[1:] + pri_us[:-1])))


def _whole(sweep: _Sweep) -> _Sweep:
    """A ramp gets a whole number of pulses, if noise leaves its reset in that much doubt."""
    curve, duration_us, _ = sweep
    pri_us, _, numbers = _profile(sweep)
    pulses_per_turn = duration_us / curve.cycles * (1 / pri_us[-1] - 1 / pri_us[0])
    missing = round(numbers[-1]) - numbers[-1]
    if abs(missing) * numbers[-1] < 4 * curve.noise * abs(pulses_per_turn):
        return sweep._replace(curve=curve.starting_at(missing / pulses_per_turn))
    return sweep


def _measured(times: np.ndarray, sweep: _Sweep) -> Fit | None:
    curve, duration_us, unit_us = sweep
    cycle_us = duration_us / curve.cycles
    pri_us, steps_us, numbers = _profile(sweep)
    period, mean_us = numbers[-1], cycle_us / numbers[-1]
    if curve.shape == SINE:
        ends_us = pri_us
        values = {"amplitude": np.ptp(pri_us) / (pri_us.max() + pri_us.min())}
    else:
        ends_us, values = pri_us[[0, -1]] + steps_us[[0, -1]] * [0.5, -0.5], {}
    if not (ends_us.min() > 0.011 * ends_us.max() and period > 2):
        return None
    values |= {
        "mean_pri_us": mean_us,
        "min_pri_us": ends_us.min(),
        "max_pri_us": ends_us.max(),
        "period_pulses": period,
    }

    def turns_at(times: np.ndarray) -> np.ndarray:
        return curve.phase + curve.cycles * (times / duration_us - 0.5)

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
