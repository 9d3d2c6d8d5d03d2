"""The trials of a sweep: one classifier's fields, varied over a space."""

import math
from itertools import product
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from prisim.classifiers.interface import Classifier
from prisim.simulation.distribution import Distribution
from prisim.simulation.recipe import Seed
from prisim.simulation.streams import stream
from prisim.spec import Spec, with_value

MAX_TRIALS = 1000
NOT_SEARCHABLE = ("name", "label")


def _values_or_range(given: Any) -> Any:
    if isinstance(given, dict):
        return given["choice"] if {*given} == {"choice"} else Distribution.model_validate(given)
    if not isinstance(given, list | Distribution) or given == []:
        raise ValueError("give a list of values, {uniform: [low, high]} or {log_uniform: [...]}")
    return given


class Asha(Spec):
    """ASHA judges trials as they finish, so which ones it stops can differ between runs."""

    grace_epochs: int = Field(default=1, ge=1)
    """Every trial trains at least this long. Under `one_cycle`, give a third of `epochs`."""
    reduction_factor: float = Field(default=3, gt=1)
    """At each rung, one trial in this many goes on."""


class Search(Spec):
    space: dict[str, Annotated[list[Any] | Distribution, BeforeValidator(_values_or_range)]] = (
        Field(min_length=1)
    )
    """For any field of the classifier, `filters.0` too: a list, or `{uniform: [low, high]}` or
    `{log_uniform: [low, high]}`."""
    method: Literal["grid", "random"] = "grid"
    """A grid may have 1,000 trials."""
    trials: int | None = Field(default=None, ge=1, le=MAX_TRIALS)
    """How many a random search draws."""
    seed: Seed = 0
    asha: Asha | None = Asha()
    """Stops poor trials early. null trains every trial to the end."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.method == "random") != (self.trials is not None):
            raise ValueError("`trials` goes with `method: random`, which needs it")
        lists = [values for values in self.space.values() if isinstance(values, list)]
        if self.method == "grid" and len(lists) < len(self.space):
            raise ValueError("a grid needs lists of values; a range needs `method: random`")
        if self.method == "grid" and math.prod(map(len, lists)) > MAX_TRIALS:
            raise ValueError(f"the grid has over {MAX_TRIALS} trials; use `method: random`")
        if fixed := [key for key in self.space if key in NOT_SEARCHABLE]:
            raise ValueError(f"a classifier's {fixed[0]} cannot be searched")
        return self

    def points(self, base: Classifier) -> list[dict[str, Any]]:
        """Each trial's values. They depend on this spec alone, so a sweep can resume."""
        keys = sorted(self.space)
        if self.trials is None:
            grid = product(*(list(self.space[key]) for key in keys))
            return [dict(zip(keys, values, strict=True)) for values in grid]
        rng = stream(self.seed, "search", 0)
        return [{key: self._draw(key, base, rng) for key in keys} for _ in range(self.trials)]

    def _draw(self, key: str, base: Classifier, rng: np.random.Generator) -> Any:
        values = self.space[key]
        if isinstance(values, list):
            return values[int(rng.random() * len(values))]
        if type(_value_at(base.plain(), key)) is int:
            return int(values.draw_whole(rng, ()))
        return float(f"{values.draw(rng, ()):.4g}")

    def classifiers(self, base: Classifier) -> list[Classifier]:
        classifiers = []
        for point in self.points(base):
            fields = base.plain()
            for key, value in point.items():
                fields = with_value(fields, key, value)
            classifiers.append(base.parse(fields, f"search.space at {point}"))
        return classifiers


def _value_at(fields: Any, key: str) -> Any:
    for part in key.split("."):
        listed = isinstance(fields, list) and part.isdecimal() and int(part) < len(fields)
        fields = (
            fields[int(part)] if listed else fields.get(part) if isinstance(fields, dict) else None
        )
    return fields
