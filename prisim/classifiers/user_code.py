"""Classifiers made of a user's class: a torch module, or one with `fit` and `predict_proba`."""

import inspect
from typing import Any, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import nn

from prisim.classifiers.interface import Classifier, Fitted, Network
from prisim.classifiers.windows import scaled_to_peak
from prisim.errors import InputError
from prisim.plugins import imported, source_digest
from prisim.pulses.sequences import MIN_LENGTH, Sequences

# Besides the user's own package, these are all that a stored estimator may be built from.
TRUSTED_PACKAGES = ("collections", "numpy", "scipy", "sklearn")


class _UserClassifier(Classifier):
    arguments: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for the class."""
    length: int = Field(default=1000, ge=MIN_LENGTH, le=10_000)
    """Without a static `features` method, the class gets this many intervals over their peak."""

    @property
    def key(self) -> str:
        return self.label or self.name.replace(":", ".").rpartition(".")[2]

    def inputs(self) -> dict[str, str]:
        return {self.name: source_digest(self.name)}

    def features(self, sequences: Sequences) -> np.ndarray:
        own = getattr(imported(self.name), "features", None)
        if not inspect.isfunction(own):
            return scaled_to_peak(sequences, self.length)
        rows = [own(pri_us) for pri_us in np.split(sequences.pri_us, sequences.offsets[1:-1])]
        if len({np.shape(row) for row in rows}) > 1 or not np.isfinite(rows).all():
            raise InputError(f"{self.name}.features must give finite numbers, always as many.")
        return np.array(rows, dtype=np.float32)

    def _require_callable_with(self, *positional: object) -> None:
        try:
            inspect.signature(imported(self.name)).bind(*positional, **self.arguments)
        except TypeError as error:
            given = ", ".join(["class_count"] * len(positional) + list(self.arguments))
            raise ValueError(f"{self.name} cannot be called with ({given}): {error}") from None


class UserNetwork(_UserClassifier, Network):
    @model_validator(mode="after")
    def _check(self) -> Self:
        self._require_callable_with(2)
        return self

    def build(self, class_count: int) -> nn.Module:
        module: nn.Module = imported(self.name)(class_count, **self.arguments)
        return module


class UserEstimator(_UserClassifier, Fitted):
    @model_validator(mode="after")
    def _check(self) -> Self:
        self._require_callable_with()
        return self

    def build(self, class_count: int) -> nn.Module:
        return _Estimator(self, class_count)

    def fit(self, module: nn.Module, features: np.ndarray, targets: np.ndarray) -> None:
        assert isinstance(module, _Estimator)
        module.estimator.fit(features, targets)
        module.seen = np.unique(targets)


class _Estimator(nn.Module):
    """Its state is the estimator in skops's format, which unlike a pickle runs no code."""

    def __init__(self, spec: UserEstimator, class_count: int) -> None:
        super().__init__()
        self.estimator = imported(spec.name)(**spec.arguments)
        self.seen = np.arange(class_count)
        self._class_count = class_count
        self._trusted = (*TRUSTED_PACKAGES, type(self.estimator).__module__.partition(".")[0])

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        probabilities = np.zeros((len(features), self._class_count), np.float32)
        probabilities[:, self.seen] = self.estimator.predict_proba(features.cpu().numpy())
        return torch.from_numpy(probabilities).clamp_min(1e-12).log().to(features.device)

    def get_extra_state(self) -> torch.Tensor:
        import skops.io

        content = skops.io.dumps((self.estimator, self.seen))
        self._vetted_types(content)
        return torch.frombuffer(bytearray(content), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        import skops.io

        content = state.numpy().tobytes()
        self.estimator, self.seen = skops.io.loads(content, trusted=self._vetted_types(content))

    def _vetted_types(self, content: bytes) -> list[str]:
        import skops.io

        types: list[str] = skops.io.get_untrusted_types(data=content)
        for name in types:
            if name.partition(".")[0] not in self._trusted:
                raise InputError(
                    f"The estimator holds a {name}; a stored model may hold only objects "
                    f"of {', '.join(dict.fromkeys(self._trusted))}."
                )
        return types


def user_classifier_type(path: str) -> type[Classifier]:
    """Only such classes are ever called: a model's file cannot name any other function."""
    target = imported(path)
    if isinstance(target, type) and issubclass(target, nn.Module):
        return UserNetwork
    if isinstance(target, type) and hasattr(target, "fit") and hasattr(target, "predict_proba"):
        return UserEstimator
    raise InputError(f"{path} must be a torch.nn.Module class, or one with fit and predict_proba.")
