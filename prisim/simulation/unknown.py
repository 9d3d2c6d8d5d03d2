"""Pulse trains that have none of the modulations: what a classifier should call unknown."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator
from pydantic import BeforeValidator, Field

from prisim.pulses.sequences import UNKNOWN
from prisim.simulation.arrivals import arrival_times
from prisim.simulation.distribution import Distribution, Microseconds, Share, fixed, within
from prisim.simulation.emitter_scenario import EmitterScenario
from prisim.simulation.modulations import Modulation
from prisim.simulation.patterns import joined, table_patterns
from prisim.simulation.scenario_files import scenario_fields


def _expand_patterns(given: Any) -> Any:
    fields = scenario_fields(given)
    if isinstance(fields, dict):
        named = fields.get("modulations")
        if fields.get("blend") or (isinstance(named, dict) and UNKNOWN in named):
            raise ValueError(f"interleaved emitters need a scenario with no blend and no {UNKNOWN}")
    return fields


class Unknown(Modulation):
    """Poisson arrivals, or the interleaved pulses of several emitters."""

    pri_us: Microseconds
    """The mean interval of the whole train."""
    poisson_share: Share = 0.5
    emitters: Annotated[Distribution, within(2, 100, whole=True)] = fixed(3)
    pri_ratio: float = Field(default=4, ge=1, le=1000)
    """The emitters' base PRIs lie within this factor."""
    patterns: Annotated[EmitterScenario, BeforeValidator(_expand_patterns)] = Field(
        default="field", validate_default=True
    )
    """The scenario whose modulations and impairments each emitter has."""

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        counts = self.emitters.draw_whole(rng, len(lengths))
        counts[rng.random(len(lengths)) < self.poisson_share] = 0
        emitters = self._emitters(rng, np.repeat(lengths, counts))
        trains = []
        for length, count, mean_us in zip(
            lengths, counts, self.pri_us.draw(rng, len(lengths)), strict=True
        ):
            if count:
                times = np.concatenate([emitters.pop() for _ in range(count)])
                intervals = np.diff(np.sort(times)[: length + 1])
            else:
                intervals = rng.standard_exponential(length)
            trains.append(intervals * (mean_us / intervals.mean()))
        patterns = table_patterns(rng, trains, cycles)
        patterns["phase"] = 0
        return patterns

    def _emitters(self, rng: Generator, lengths: np.ndarray) -> list[np.ndarray]:
        """The arrival times of one emitter for each length, last first."""
        cycles: list[np.ndarray] = []
        modulations = list(self.patterns.modulations.values())
        chosen = rng.integers(len(modulations), size=len(lengths))
        times = {}
        for number in np.unique(chosen):
            rows = np.flatnonzero(chosen == number)
            patterns = modulations[number].draw(rng, lengths[rows], cycles)
            scales_us = patterns["base_pri_us"], patterns["std_pri_us"]
            impairments, table = self.patterns.impairments.draw(rng, *scales_us), joined(cycles)
            for row, pattern, impairment in zip(rows, patterns, impairments, strict=True):
                own_us, _ = arrival_times(rng, pattern, table, impairment, lengths[row] + 1)
                base = self.pri_ratio ** rng.random()
                times[int(row)] = (own_us / pattern["base_pri_us"] + rng.random()) * base
        return [times[row] for row in reversed(range(len(lengths)))]
