"""The PRI modulations. Each is a spec that draws the ideal patterns of many sequences."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.random import Generator
from pydantic import model_validator

from prisim.simulation.distribution import (
    Distribution,
    Fraction,
    Microseconds,
    Share,
    fixed,
    within,
)
from prisim.simulation.patterns import MAX_LEVELS, RAMP, SINE, new_patterns, step_patterns
from prisim.spec import Spec

LevelCount = Annotated[Distribution, within(2, MAX_LEVELS, whole=True)]


class Modulation(Spec):
    @abstractmethod
    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        """One `PATTERN` record for each sequence, whose numbers of intervals are `lengths`.

        A pattern that fits none of the shapes appends its intervals to `cycles`, and points there.
        """


class Constant(Modulation):
    pri_us: Microseconds

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        shape = (len(lengths), 1)
        patterns = step_patterns(rng, self.pri_us.draw(rng, shape), np.ones(shape, int))
        patterns["period_pulses"] = np.nan
        return patterns


class Jitter(Constant):
    jitter: Annotated[Distribution, within(0, 0.5)]
    """Relative to the mean: σ of Gaussian jitter, or the half-width of uniform jitter."""
    uniform_share: Share = 0

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        patterns = super().draw(rng, lengths, cycles)
        patterns["jitter"] = jitter = self.jitter.draw(rng, len(lengths))
        patterns["uniform_jitter"] = uniform = rng.random(len(lengths)) < self.uniform_share
        patterns["std_pri_us"] = jitter * patterns["mean_pri_us"] / np.where(uniform, 3**0.5, 1)
        patterns["min_pri_us"] = patterns["max_pri_us"] = np.nan
        return patterns


class _Levelled(Modulation):
    pri_us: Microseconds
    """Each level; or, with `spread`, the base around which the levels lie."""
    levels: LevelCount
    spread: Fraction | None = None
    """The lowest and highest levels are base × (1 ∓ spread)."""

    def _steps(self, rng: Generator, counts: np.ndarray, dwells: np.ndarray | int) -> np.ndarray:
        used = np.arange(counts.max()) < counts[:, None]
        if self.spread is None:
            return step_patterns(rng, self.pri_us.draw(rng, used.shape), used * dwells)
        base = self.pri_us.draw(rng, (len(counts), 1))
        place = rng.random(used.shape)
        place -= place.min(axis=1, where=used, initial=1, keepdims=True)
        place /= place.max(axis=1, where=used, initial=0, keepdims=True)
        levels_us = base * (1 + self.spread.draw(rng, base.shape) * (2 * place - 1))
        patterns = step_patterns(rng, levels_us, used * dwells)
        patterns["base_pri_us"] = base[:, 0]
        return patterns


class Stagger(_Levelled):
    random_order_share: Share = 0
    """The share of sequences that pick each pulse's level at random."""
    random_order_levels: LevelCount = fixed(2)

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        count = len(lengths)
        at_random = rng.random(count) < self.random_order_share
        few, many = (n.draw_whole(rng, count) for n in (self.random_order_levels, self.levels))
        patterns = self._steps(rng, np.where(at_random, few, many), 1)
        patterns["random_order"] = at_random
        patterns["period_pulses"][at_random] = np.nan
        return patterns


class DwellAndSwitch(_Levelled):
    dwell_pulses: Annotated[Distribution, within(1, 1e6, whole=True)]
    max_dwell_share: Share | None = None
    """No dwell is longer than this share of the sequence."""

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        counts = self.levels.draw_whole(rng, len(lengths))
        cap = lengths[:, None] * (self.max_dwell_share or np.inf)
        dwells = self.dwell_pulses.draw_whole(rng, (len(lengths), counts.max()), cap)
        return self._steps(rng, counts, dwells)


def _require_one(spec: Spec, first: str, second: str) -> None:
    if (getattr(spec, first) is None) == (getattr(spec, second) is None):
        raise ValueError(f"give exactly one of {first} and {second}")


class _Periodic(Modulation):
    cycles_per_1000: Annotated[Distribution, within(1e-3, 333)] | None = None
    """Cycles per 1,000 ideal pulses; or give `period_pulses`."""
    period_pulses: Annotated[Distribution, within(3, 1e6)] | None = None
    max_period_share: Share | None = None
    """`period_pulses` is at most this share of the sequence."""

    @model_validator(mode="after")
    def _one_period(self) -> Self:
        _require_one(self, "cycles_per_1000", "period_pulses")
        return self

    def _periods(self, rng: Generator, lengths: np.ndarray) -> np.ndarray:
        if self.cycles_per_1000:
            return 1000 / self.cycles_per_1000.draw(rng, len(lengths))
        assert self.period_pulses
        cap = lengths * (self.max_period_share or np.inf)
        return self.period_pulses.draw(rng, len(lengths), cap)


class SlideUp(_Periodic):
    falling: ClassVar[bool] = False

    ratio: Annotated[Distribution, within(1, 1000)]
    """Top over bottom."""
    top_us: Microseconds | None = None
    pri_us: Microseconds | None = None
    """The middle of the ramp; or give `top_us`."""

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        _require_one(self, "top_us", "pri_us")
        return self

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        count = len(lengths)
        patterns = new_patterns(rng, count, RAMP)
        ratio = self.ratio.draw(rng, count)
        if self.top_us:
            top = self.top_us.draw(rng, count)
        else:
            assert self.pri_us
            top = self.pri_us.draw(rng, count) * 2 * ratio / (ratio + 1)
        bottom = top / ratio
        # A whole number of pulses, so that every ramp reaches both of its ends.
        patterns["period_pulses"] = period = np.round(self._periods(rng, lengths))
        patterns["min_pri_us"], patterns["max_pri_us"] = bottom, top
        patterns["mean_pri_us"] = patterns["base_pri_us"] = (top + bottom) / 2
        patterns["std_pri_us"] = (top - bottom) * np.sqrt((period + 1) / (period - 1) / 12)
        patterns["falling"] = self.falling
        return patterns


class SlideDown(SlideUp):
    falling: ClassVar[bool] = True


class Wobble(_Periodic):
    pri_us: Microseconds
    amplitude: Fraction
    """Peak over mean, less 1."""

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        count = len(lengths)
        patterns = new_patterns(rng, count, SINE)
        patterns["mean_pri_us"] = patterns["base_pri_us"] = mean = self.pri_us.draw(rng, count)
        patterns["amplitude"] = amplitude = self.amplitude.draw(rng, count)
        patterns["period_pulses"] = self._periods(rng, lengths)
        patterns["min_pri_us"] = mean * (1 - amplitude)
        patterns["max_pri_us"] = mean * (1 + amplitude)
        patterns["std_pri_us"] = mean * amplitude / 2**0.5
        return patterns
