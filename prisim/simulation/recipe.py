"""A data set's recipe: everything that its content depends on."""

import hashlib
import json
import math
import re
from typing import Annotated, Any, Self

import pyarrow as pa
from pydantic import BeforeValidator, Field, model_validator

from prisim.simulation.fleet import FleetScenario, simulate_fleet
from prisim.simulation.mixture import MixtureScenario, simulate_scene
from prisim.simulation.scenario_files import scenario_fields
from prisim.simulation.sequence_scenario import SequenceScenario, simulate_shard
from prisim.spec import Spec

MAX_SHARDS = 999_999
SHARD_SECONDS = 20  # of mixture scenes

Seed = Annotated[int, Field(ge=0, lt=2**63)]
Count = Annotated[int, Field(ge=1)]


def _scenario_of_its_kind(given: Any) -> Any:
    fields = scenario_fields(given)
    if not isinstance(fields, dict):
        return fields
    kinds: dict[str, type[Spec]] = {"mixture": MixtureScenario, "fleet": FleetScenario}
    return kinds.get(str(fields.get("kind")), SequenceScenario).model_validate(fields)


Scenario = Annotated[
    SequenceScenario | MixtureScenario | FleetScenario, BeforeValidator(_scenario_of_its_kind)
]


class Recipe(Spec):
    scenario: Scenario = Field(default="paper", validate_default=True)
    """A built-in name, a YAML file, or the scenario's own fields."""
    per_class: Count | None = None
    """The size of a set of sequences."""
    scenes: Count | None = None
    """The size of a set of pulse descriptor words: mixed scenes, or fleets."""
    seed: Seed = 0
    split: str = "train"
    """Sets with the same seed and different splits share no draws."""
    with_pulses: bool = False
    """Sequences also get `toa_us`, their arrival times, and `spurious`, a flag for each."""

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        size, other = "per_class", "scenes"
        if not isinstance(self.scenario, SequenceScenario):
            size, other = other, size
        if getattr(self, size) is None or getattr(self, other) is not None:
            raise ValueError(f"give the size of scenario {self.scenario.name!r} as {size} alone")
        if self.shard_count > MAX_SHARDS:
            raise ValueError(f"{size} may be at most {MAX_SHARDS * self._per_shard:,}")
        return self

    @property
    def _size(self) -> int:
        return self.per_class or self.scenes or 0

    @property
    def _per_shard(self) -> int:
        if isinstance(self.scenario, MixtureScenario):
            return min(1000, math.ceil(SHARD_SECONDS / self.scenario.duration_s))
        return 1 if isinstance(self.scenario, FleetScenario) else self.scenario.shard_per_class

    @property
    def shard_count(self) -> int:
        return -(-self._size // self._per_shard)

    @property
    def least_bytes(self) -> int:
        """A lower bound on the size of the stored set."""
        scenario = self.scenario
        if isinstance(scenario, MixtureScenario):
            pulses = scenario.emitters.low * scenario.duration_s * 1e6 / scenario.pri_us.high
            return int(self._size * pulses * (1 - scenario.missing_rate.high) * 40)
        if isinstance(scenario, FleetScenario):
            return self._size * scenario.fleet_pulses * 24
        return int(self._size * len(scenario.modulations) * scenario.length.low * 4)

    @property
    def folder_name(self) -> str:
        """A name that differs whenever the content does."""
        digest = hashlib.sha256(json.dumps(self.plain(), sort_keys=True).encode()).hexdigest()
        label = re.sub(r"[^A-Za-z0-9]+", "-", f"{self.scenario.name}-{self.split}")
        return f"{label[:60]}-{digest[:12]}"

    def describe(self) -> str:
        size = f"{self._size:,} {'scenes' if self.scenes else 'sequences per class'}"
        return f"{size} of {self.scenario.name} ({self.split}, seed {self.seed})"

    def shard(self, index: int) -> pa.Table:
        if isinstance(self.scenario, SequenceScenario):
            return simulate_shard(
                self.scenario, self._size, self.seed, self.split, index, self.with_pulses
            )
        if isinstance(self.scenario, FleetScenario):
            return simulate_fleet(self.scenario, self.seed, index, self.split)
        scenes = range(index * self._per_shard, min((index + 1) * self._per_shard, self._size))
        return pa.concat_tables(
            simulate_scene(self.scenario, self.seed, scene, self.split) for scene in scenes
        )
