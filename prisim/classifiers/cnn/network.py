"""The convolutional network of Nguyen, Nguyen and Ngo (2019)."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import nn
from torch.nn.functional import relu

from prisim.classifiers.cnn.training_aids import keep_smooth, start_with_differences
from prisim.classifiers.interface import Network
from prisim.classifiers.windows import scaled_to_peak
from prisim.pulses.sequences import Sequences

Filters = Annotated[int, Field(ge=1, le=1024)]


class Cnn(Network):
    cpu_batch_size = 64

    name: Literal["cnn"] = "cnn"
    filters: tuple[Filters, ...] = Field(
        default=(32, 32, 16, 16, 8, 8, 4, 4), min_length=1, max_length=64
    )
    """One width-3 convolution for each, with batch norm and ReLU."""
    dropout: float = Field(default=0.7, ge=0, lt=1)
    hidden: int = Field(default=256, ge=1, le=8192)
    """Neurons of the hidden dense layer."""
    length: int = Field(default=1000, ge=16, le=10_000)
    """Intervals that the network sees. A shorter sequence is repeated to fill them."""
    smooth_waves: int | None = Field(default=None, ge=1, le=1000)
    """The hidden layer's first weights, and its gradients, are sums of so many slow cosines."""
    difference_start: bool = False
    """Half of the first convolution's filters start with weights that sum to 0."""
    hidden_rate: float = Field(default=1, gt=0, le=1)
    """The hidden layer's share of the learning rate. With so many inputs, it needs small steps."""

    def rate_share(self, parameter: str) -> float:
        return self.hidden_rate if parameter.startswith("dense.1.") else 1

    def features(self, sequences: Sequences) -> np.ndarray:
        return scaled_to_peak(sequences, self.length)

    def build(self, class_count: int) -> nn.Module:
        module = _Module(self, class_count)
        first, hidden = module.convolutions[0], module.dense[1]
        assert isinstance(first, nn.Conv2d) and isinstance(hidden, nn.Linear)
        if self.smooth_waves:
            keep_smooth(hidden, self.length, min(self.smooth_waves, self.length))
        if self.difference_start:
            start_with_differences(first)
        return module


class _Module(nn.Module):
    """From intervals of (sequences, length) to logits of (sequences, classes)."""

    def __init__(self, spec: Cnn, class_count: int) -> None:
        super().__init__()
        self.convolutions = _Convolutions()
        for inputs, outputs in pairwise((1, *spec.filters)):
            # There is no bias, since batch norm would subtract it again.
            self.convolutions.append(nn.Conv2d(inputs, outputs, (1, 3), padding=(0, 1), bias=False))
            self.convolutions.append(nn.BatchNorm2d(outputs))
        # The maps are 2-D, channels last: torch's fast 16-bit kernels exist for that layout only.
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.dense = nn.Sequential(
            nn.Dropout(spec.dropout),
            nn.Linear(spec.length * spec.filters[-1], spec.hidden),
            nn.ReLU(),
            nn.Linear(spec.hidden, class_count),
        )

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        maps = self.convolutions(rows[:, None, :, None].permute(0, 3, 1, 2))
        return self.dense(maps.permute(0, 2, 3, 1).flatten(1))


class _Convolutions(nn.Sequential):
    """Blocks of convolution, batch norm and ReLU. It lists the first two of each in turn."""

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        convolution, norm, *later = self
        # The first block stays in float32, since bfloat16 rounds an interval by up to 0.4%.
        with torch.autocast(maps.device.type, enabled=False):
            maps = relu(norm(convolution(maps)))
        for convolution, norm in zip(later[::2], later[1::2], strict=True):
            maps = relu(norm(convolution(maps)))
        return maps
