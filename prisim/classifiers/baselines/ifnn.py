"""A reconstruction of Liu and Zhang (2017): three features of the second differences' signs."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field
from torch import nn

from prisim.classifiers.baselines.mitigation import track
from prisim.classifiers.baselines.shallow import Shallow
from prisim.evaluation.classes import Classes
from prisim.pulses.sequences import Sequences


class Ifnn(Shallow):
    own_classes: ClassVar[Classes] = {
        "SL": ("SLU", "SLD"),
        "JIT": ("JIT",),
        "DS": ("DS",),
        "WOB": ("WOB",),
    }

    name: Literal["ifnn"] = "ifnn"
    hidden: int = Field(default=8, ge=1, le=8192)
    """Neurons of the hidden dense layer."""
    learning_rate: float = Field(default=5e-2, gt=0, le=1)

    def features(self, sequences: Sequences) -> np.ndarray:
        course = track(sequences)
        moving = course.mean(course.step != 0)
        stationarity = 1 - moving
        direction = np.abs(course.mean(course.step)) / np.maximum(moving, 1e-9)
        # Each sign against its neighbour: long, symmetric runs for a sine; alternation for jitter.
        symmetry = course.mean(course.step * course.earlier(course.step)) / np.maximum(moving, 1e-9)
        return np.stack([stationarity, direction, symmetry], axis=1, dtype=np.float32)

    def build(self, class_count: int) -> nn.Module:
        return self.layers(3, self.hidden, nn.Tanh(), class_count)
