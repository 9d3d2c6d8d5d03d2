"""Scenarios of labelled PRI sequences, and the rows of their shards."""

from typing import Annotated, Literal

import numpy as np
import pyarrow as pa

from prisim.data.sequences import MAX_LENGTH, MIN_LENGTH
from prisim.simulation.catalogue import Modulations
from prisim.simulation.distribution import Distribution, fixed, within
from prisim.simulation.impairments import Impairments
from prisim.simulation.patterns import IMPAIRMENT, MAX_LEVELS, PATTERN, joined
from prisim.simulation.pulses import fill_sequences
from prisim.simulation.streams import stream
from prisim.spec import Spec

PATTERN_COLUMNS = (
    "mean_pri_us",
    "min_pri_us",
    "max_pri_us",
    "period_pulses",
    "amplitude",
    "jitter",
    "uniform_jitter",
    "random_order",
)


class SequenceScenario(Spec):
    kind: Literal["sequences"] = "sequences"
    name: str = "custom"
    length: Annotated[Distribution, within(MIN_LENGTH, MAX_LENGTH, whole=True)] = fixed(1000)
    """Intervals in each sequence."""
    modulations: Modulations
    impairments: Impairments = Impairments()

    @property
    def shard_per_class(self) -> int:
        """Sequences of each class in a full shard: fewer when they are long."""
        return min(512, 2**20 // int(self.length.high))


def simulate_shard(
    scenario: SequenceScenario, per_class: int, seed: int, split: str, index: int, with_pulses: bool
) -> pa.Table:
    """Shard `index` of a set. Classes take turns, and a smaller set is the start of a larger."""
    rng = stream(seed, split, index)
    modulations = scenario.modulations
    # A full shard's parameters are drawn even for a short one, to keep the streams in step.
    shape = (scenario.shard_per_class, len(modulations))
    lengths = scenario.length.draw_whole(rng, shape)
    patterns = np.empty(shape, PATTERN)
    cycles: list[np.ndarray] = []
    for column, modulation in enumerate(modulations.values()):
        patterns[:, column] = modulation.draw(rng, lengths[:, column], cycles)
    impairments = scenario.impairments.draw(rng, patterns.ravel())

    first = index * patterns.size
    rows = min(patterns.size, per_class * len(modulations) - first)
    patterns, impairments = patterns.ravel()[:rows], impairments[:rows]
    offsets = _offsets(lengths.ravel()[:rows])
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
            "modulation": pa.array(list(modulations)).take(np.arange(rows) % len(modulations)),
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
