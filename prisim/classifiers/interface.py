"""What a classifier is: features, a torch module that scores them, and a way to learn."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field

from prisim.errors import InputError
from prisim.evaluation.classes import Classes
from prisim.pulses.sequences import Sequences
from prisim.spec import Spec


class Classifier(Spec):
    own_classes: ClassVar[Classes | None] = None
    """The classes that the method can tell apart. None: any modulation."""
    cpu_batch_size: ClassVar[int] = 256
    """Sequences judged at once on a CPU: few enough for the activations to stay in cache."""

    name: str
    """A built-in classifier, or your own class as `module:name`."""
    label: str | None = Field(default=None, pattern=r"^\w[\w.-]{0,59}$")
    """Tells apart two classifiers of one name. It names the model's folder."""

    @abstractmethod
    def features(self, sequences: Sequences) -> np.ndarray:
        """Finite float32 or int8 values: one row per sequence, of one shape whatever its length."""

    @abstractmethod
    def build(self, class_count: int) -> torch.nn.Module:
        """An untrained module from rows of features to logits. Its state is the whole model."""

    @property
    def key(self) -> str:
        return self.label or self.name

    @property
    def epoch_count(self) -> int:
        return 1

    def inputs(self) -> dict[str, str]:
        """Digests of the user's code that it is made of."""
        return {}

    def classes_among(self, modulations: Iterable[str]) -> Classes:
        """The classes to learn from data that has these modulations."""
        present = list(modulations)
        known = self.own_classes or {modulation: (modulation,) for modulation in present}
        classes = {name: members for name, members in known.items() if {*members} & {*present}}
        if len(classes) < 2:
            raise InputError(
                f"{self.key} needs at least two of {', '.join(self.own_classes or ['any class'])} "
                f"to learn from; the data has {', '.join(present)}."
            )
        return classes


class Training(Spec):
    """Every network has these fields. Its own section lists the defaults that differ."""

    epochs: int = Field(default=100, ge=1, le=100_000)
    """The best one on validation data is kept."""
    batch_size: int = Field(default=128, ge=2, le=2**20)
    """Sequences per step, over all workers together."""
    learning_rate: float = Field(default=1e-4, gt=0, le=1)
    """Of Adam; the peak, under `one_cycle`."""
    muon_rate: float | None = Field(default=None, gt=0, le=1)
    """If given, convolutions step along their orthogonalised momentum (Muon), at this rate."""
    schedule: Literal["constant", "one_cycle"] = "constant"
    """`one_cycle`: a linear rise for 15% of the steps, then a cosine to 0."""
    weight_decay: float = Field(default=0, ge=0)
    """Decoupled, as in AdamW."""
    mixed_precision: bool = True
    """Use 16-bit arithmetic where the hardware has it."""
    seed: int = Field(default=0, ge=0, lt=2**63)
    """Of the initial weights, the order of batches and dropout."""


class Network(Classifier, Training):
    """A classifier that learns in the training loop."""

    @property
    def epoch_count(self) -> int:
        return self.epochs

    def rate_share(self, parameter: str) -> float:
        """The share of the learning rate that the named parameter gets."""
        return 1


class Fitted(Classifier):
    """A classifier that learns in one call, from features in memory."""

    max_rows: int = Field(default=500_000, ge=2)
    """It learns from at most this many sequences, the first of the training set."""

    @abstractmethod
    def fit(self, module: torch.nn.Module, features: np.ndarray, targets: np.ndarray) -> None:
        """Set the state of `module`, which came from `build`."""
