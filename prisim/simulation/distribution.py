"""How a spec says "draw this number"."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, Field, model_serializer, model_validator

from prisim.spec import Spec


class Distribution(Spec):
    """A number, `{uniform: [low, high]}`, `{log_uniform: [low, high]}` or `{choice: [...]}`."""

    uniform: tuple[float, float] | None = None
    log_uniform: tuple[float, float] | None = None
    choice: Annotated[tuple[float, ...], Field(min_length=1)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _accept_number(cls, value: Any) -> Any:
        if isinstance(value, list):
            raise ValueError("write a number, {uniform: [low, high]} or {choice: [...]}")
        return value if isinstance(value, dict | cls) else {"choice": [value]}

    @model_validator(mode="after")
    def _check(self) -> Self:
        if [self.uniform, self.log_uniform, self.choice].count(None) != 2:
            raise ValueError("give exactly one of uniform, log_uniform and choice")
        bounds = self.uniform or self.log_uniform
        if bounds and bounds[0] > bounds[1]:
            raise ValueError("write the range as [low, high]")
        if self.log_uniform and self.low <= 0:
            raise ValueError("a log_uniform range must lie above 0")
        return self

    @model_serializer
    def _shortest_form(self) -> Any:
        if self.choice and len(self.choice) == 1:
            return self.choice[0]
        return {form: list(values) for form, values in self if values}

    @property
    def low(self) -> float:
        return min(self.uniform or self.log_uniform or self.choice or ())

    @property
    def high(self) -> float:
        return max(self.uniform or self.log_uniform or self.choice or ())

    def draw(self, rng: np.random.Generator, size: Any, cap: Any = np.inf) -> np.ndarray:
        """Real values. `cap` lowers the upper end, per value, though never below `low`."""
        return self._quantile(rng.random(size), np.clip(cap, self.low, self.high))

    def draw_whole(self, rng: np.random.Generator, size: Any, cap: Any = np.inf) -> np.ndarray:
        """Whole numbers, with both ends included."""
        high = np.floor(np.clip(cap, self.low, self.high))
        return np.minimum(self._quantile(rng.random(size), high + 1), high).astype(np.int64)

    def _quantile(self, share: np.ndarray, high: Any) -> np.ndarray:
        if self.choice:
            return np.minimum(np.array(self.choice)[(share * len(self.choice)).astype(int)], high)
        if self.log_uniform:
            return self.low * (high / self.low) ** share
        return self.low + (high - self.low) * share


def fixed(value: float) -> Distribution:
    return Distribution(choice=(value,))


def within(low: float, high: float, *, whole: bool = False) -> AfterValidator:
    """Limit the values that a field's distribution may give."""

    def check(distribution: Distribution) -> Distribution:
        if distribution.low < low or distribution.high > high:
            raise ValueError(f"values must lie between {low:g} and {high:g}")
        if whole and any(
            v % 1 for v in distribution.choice or (distribution.low, distribution.high)
        ):
            raise ValueError("values must be whole numbers")
        return distribution

    return AfterValidator(check)


Share = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[Distribution, within(0, 0.95)]
Microseconds = Annotated[Distribution, within(1e-3, 1e9)]
