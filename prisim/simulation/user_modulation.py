"""A modulation that is a user's function."""

from typing import Any

import numpy as np
from numpy.random import Generator
from pydantic import Field, model_validator

from prisim.errors import InputError
from prisim.plugins import imported, source_digest
from prisim.simulation.distribution import Distribution
from prisim.simulation.modulations import Modulation
from prisim.simulation.patterns import table_patterns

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
        drawn = {
            name: self.parameters[name].draw(rng, len(lengths)) for name in sorted(self.parameters)
        }
        function = imported(self.function)
        own = [
            self._cycle(function, rng, {name: float(values[row]) for name, values in drawn.items()})
            for row in range(len(lengths))
        ]
        return table_patterns(rng, own, cycles)

    def _cycle(self, function: Any, rng: Generator, parameters: dict[str, float]) -> np.ndarray:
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
