"""The one-hidden-layer network that both neural baselines use."""

from typing import Literal

from pydantic import Field
from torch import nn

from prisim.classifiers.interface import Network


class Shallow(Network):
    epochs: int = Field(default=30, ge=1, le=100_000)
    schedule: Literal["constant", "one_cycle"] = "one_cycle"

    @staticmethod
    def layers(inputs: int, hidden: int, activation: nn.Module, outputs: int) -> nn.Module:
        standardise = nn.BatchNorm1d(inputs, affine=False)
        return nn.Sequential(
            standardise, nn.Linear(inputs, hidden), activation, nn.Linear(hidden, outputs)
        )
