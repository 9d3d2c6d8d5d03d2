"""Scenarios of labelled PRI sequences, and the rows of their shards."""

from typing import Annotated, Any, Self

import numpy as np
import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

from prisim.pulses.sequences import UNKNOWN
from prisim.simulation.arrivals import fill_sequences
from prisim.simulation.catalogue import MODULATIONS, Modulations, parse_modulations
from prisim.simulation.emitter_scenario import EmitterScenario
from prisim.simulation.patterns import IMPAIRMENT, MAX_LEVELS, PATTERN, PATTERN_COLUMNS, joined
from prisim.simulation.scenario_files import scenario_fields
from prisim.simulation.streams import stream
from prisim.simulation.unknown import Unknown
from prisim.spec import Spec

_RECORD_BYTES = np.dtype((np.void, PATTERN.itemsize))


def _parse_with_unknown(given: Any) -> Any:
    return parse_modulations(given, MODULATIONS | {UNKNOWN: Unknown})


class SequenceScenario(EmitterScenario):
    modulations: Annotated[Modulations, BeforeValidator(_parse_with_unknown)]
    blend: tuple["Blended", ...] = Field(default=(), max_length=100)
    """Further scenarios. Each sequence comes from one of those that have its class."""

    @property
    def parts(self) -> list["SequenceScenario"]:
        return [self, *(each.scenario for each in self.blend)]

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(name for part in self.parts for name in part.modulations))

    @property
    def lengths(self) -> tuple[int, int]:
        """The fewest and the most intervals in a sequence."""
        lengths = [part.length for part in self.parts]
        return int(min(each.low for each in lengths)), int(max(each.high for each in lengths))

    @property
    def shard_per_class(self) -> int:
        """Sequences of each class in a full shard: fewer when they are long."""
        return min(512, 2**20 // self.lengths[1])

    def draw(
        self, rng: np.random.Generator, cycles: list[np.ndarray]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The lengths, patterns and impairments of a full shard, whose classes take turns."""
        owners = self._owners(rng).ravel()
        columns = np.arange(len(owners)) % len(self.classes)
        lengths = np.empty(len(owners), np.int64)
        patterns, impairments = np.empty(len(owners), PATTERN), np.empty(len(owners), IMPAIRMENT)
        for number, part in enumerate(self.parts):
            own = np.flatnonzero(owners == number)
            lengths[own] = part.length.draw_whole(rng, len(own))
            for column, name in enumerate(self.classes):
                if len(rows := own[columns[own] == column]):
                    # As bytes: NumPy would copy records field by field.
                    drawn = part.modulations[name].draw(rng, lengths[rows], cycles)
                    patterns.view(_RECORD_BYTES)[rows] = drawn.view(_RECORD_BYTES)
            scales_us = (patterns[name][own] for name in ("base_pri_us", "std_pri_us"))
            impairments[own] = part.impairments.draw(rng, *scales_us)
        return lengths, patterns, impairments

    def _owners(self, rng: np.random.Generator) -> np.ndarray:
        """Which of the parts each sequence comes from."""
        owners = np.zeros((self.shard_per_class, len(self.classes)), np.int64)
        weights = np.array([1, *(each.weight for each in self.blend)])
        for column, name in enumerate(self.classes if self.blend else ()):
            odds = weights * [name in part.modulations for part in self.parts]
            owners[:, column] = rng.choice(len(odds), len(owners), p=odds / odds.sum())
        return owners


class Blended(Spec):
    scenario: Annotated[SequenceScenario, BeforeValidator(scenario_fields)]
    weight: float = Field(default=1, gt=0, le=1e6)
    """How often it is drawn, for each draw from the blending scenario's own modulations."""

    @model_validator(mode="after")
    def _flat(self) -> Self:
        if self.scenario.blend:
            raise ValueError("a scenario in a blend may not be a blend itself")
        return self


SequenceScenario.model_rebuild()


def simulate_shard(
    scenario: SequenceScenario, per_class: int, seed: int, split: str, index: int, with_pulses: bool
) -> pa.Table:
    """Shard `index` of a set. Classes take turns, and a smaller set is the start of a larger."""
    rng = stream(seed, split, index)
    classes = scenario.classes
    cycles: list[np.ndarray] = []
    # A full shard's parameters are drawn even for a short one, to keep the streams in step.
    drawn = scenario.draw(rng, cycles)
    first = index * scenario.shard_per_class * len(classes)
    lengths, patterns, impairments = (each[: per_class * len(classes) - first] for each in drawn)
    rows, offsets = len(lengths), _offsets(lengths)
    # Arrow's pool reuses memory, where NumPy would fault in fresh pages for every shard.
    pri_us = np.frombuffer(pa.allocate_buffer(4 * int(offsets[-1])), np.float32)
    pulse_offsets = offsets + np.arange(rows + 1, dtype=np.int32)
    pulse_count = pulse_offsets[-1] if with_pulses else 0
    pulses = {"toa_us": np.empty(pulse_count), "spurious": np.empty(pulse_count, bool)}
    fill_sequences(rng, patterns, joined(cycles), impairments, offsets, pri_us, *pulses.values())

    has_level = np.arange(MAX_LEVELS) < patterns["level_count"][:, None]
    level_offsets = _offsets(patterns["level_count"])
    return pa.table(
        {
            "sequence_id": np.arange(first, first + rows),
            "modulation": pa.array(classes).take(np.arange(rows) % len(classes)),
            "pri_us": pa.ListArray.from_arrays(offsets, pri_us),
            **{
                name: pa.ListArray.from_arrays(pulse_offsets, values)
                for name, values in pulses.items()
                if with_pulses
            },
            **{name: impairments[name] for name in IMPAIRMENT.names or ()},
            **{name: pa.array(patterns[name], from_pandas=True) for name in PATTERN_COLUMNS},
            **{
                name: pa.ListArray.from_arrays(level_offsets, patterns[name][has_level])
                for name in ("levels_us", "dwell_pulses")
            },
        }
    )


def _offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
