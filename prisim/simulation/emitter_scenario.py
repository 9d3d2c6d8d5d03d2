"""Scenarios whose every sequence is one emitter's."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from prisim.pulses.sequences import MAX_LENGTH, MIN_LENGTH
from prisim.simulation.catalogue import Modulations, parse_modulations
from prisim.simulation.distribution import Distribution, fixed, within
from prisim.simulation.impairments import Impairments
from prisim.spec import Spec


class EmitterScenario(Spec):
    """What `unknown` interleaves. A `SequenceScenario` adds `unknown` itself, and blends."""

    kind: Literal["sequences"] = "sequences"
    name: str = "custom"
    length: Annotated[Distribution, within(MIN_LENGTH, MAX_LENGTH, whole=True)] = fixed(1000)
    """Intervals in each sequence."""
    modulations: Annotated[Modulations, BeforeValidator(parse_modulations)]
    impairments: Impairments = Impairments()
    blend: tuple[Any, ...] = Field(default=(), max_length=0)
    """Stored recipes hold this key, so their digests depend on it."""
