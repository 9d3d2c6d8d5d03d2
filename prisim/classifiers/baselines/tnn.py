"""A reconstruction of Noone (1999): one hidden layer on second differences of arrival times."""

from typing import Literal

import numpy as np
from pydantic import Field
from torch import nn

from prisim.classifiers.baselines.shallow import Shallow
from prisim.classifiers.windows import fixed_length
from prisim.pulses.sequences import Sequences

LINEAR_BELOW = 1e-3  # of the mean interval


class Tnn(Shallow):
    name: Literal["tnn"] = "tnn"
    hidden: int = Field(default=64, ge=1, le=8192)
    """Neurons of the hidden dense layer."""
    length: int = Field(default=1000, ge=16, le=10_000)
    """Intervals that the network sees."""
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    in_time_order: bool = False
    """By default the differences go in by size, since a pattern's phase is random."""

    def features(self, sequences: Sequences) -> np.ndarray:
        rows = fixed_length(*sequences, self.length)
        differences = np.diff(rows)
        differences /= np.maximum(LINEAR_BELOW * rows.mean(axis=1, keepdims=True), 1e-30)
        if not self.in_time_order:
            differences.sort(axis=1)
        # Compressed, or the jumps at lost pulses would drown a slide's small steps.
        return np.copysign(np.log1p(np.abs(differences)), differences)

    def build(self, class_count: int) -> nn.Module:
        return self.layers(self.length - 1, self.hidden, nn.ReLU(), class_count)
