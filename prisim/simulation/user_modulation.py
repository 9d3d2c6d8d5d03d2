"""A modulation that is a user's function."""

from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from prisim.errors import InputError
from prisim.plugins import imported, source_digest
from prisim.simulation.distribution import Distribution
from prisim.simulation.modulations import Modulation
from prisim.simulation.patterns import TABLE, new_patterns

MAX_CYCLE_PULSES = 100_000


class UserModulation(Modulation):
    function: str
    """`module:name` of `f(rng, **parameters)`, which returns one cycle of intervals in µs."""
    parameters: dict[str, Distribution] = Field(default_factory=dict)
    """Drawn for each sequence, as floats."""
    source: str = ""
    """Filled in: a digest of the function's file, so that edited code makes a new data set."""

    @model_validator(mode="before")
    @classmethod
    def _note_source(cls, fields: Any) -> Any:
        if isinstance(fields, dict) and isinstance(fields.get("function"), str):
            return fields | {"source": source_digest(fields["function"])}
        return fields

    def draw(self, rng: Generator, lengths: np.ndarray, cycles: list[np.ndarray]) -> np.ndarray:
        patterns = new_patterns(rng, len(lengths), TABLE)
        drawn = {
            name: self.parameters[name].draw(rng, len(lengths)) for name in sorted(self.parameters)
        }
        start = sum(map(len, cycles))
        for row, pattern in enumerate(patterns):
            cycle = self._cycle(rng, {name: float(values[row]) for name, values in drawn.items()})
            pattern["cycle_start"], pattern["period_pulses"] = start, len(cycle)
            pattern["mean_pri_us"] = pattern["base_pri_us"] = cycle.mean()
            pattern["min_pri_us"], pattern["max_pri_us"] = cycle.min(), cycle.max()
            pattern["std_pri_us"] = cycle.std()
            cycles.append(cycle)
            start += len(cycle)
        return patterns

    def _cycle(self, rng: Generator, parameters: dict[str, float]) -> np.ndarray:
        function = imported(self.function)
        try:
            cycle = np.array(function(rng, **parameters), dtype=np.float64)
        except Exception as error:
            raise InputError(f"{self.function} failed: {type(error).__name__}: {error}") from error
        sound = cycle.ndim == 1 and 0 < len(cycle) <= MAX_CYCLE_PULSES
        if not (sound and cycle.min() > 0 and cycle.max() <= 1e9):
            raise InputError(
                f"{self.function} must return a 1-D array of 1 to {MAX_CYCLE_PULSES:,} intervals, "
                f"each above 0 and at most 1e9 µs; with {parameters} it did not."
            )
        return cycle
