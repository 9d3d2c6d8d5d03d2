"""The convolutional network of Nguyen, Nguyen and Ngo (2019)."""

from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import nn

from prisim.classifiers.cnn.stack import run_stack
from prisim.classifiers.interface import Network
from prisim.classifiers.windows import scaled_to_peak
from prisim.pulses.sequences import Sequences

RELU_MEAN = 0.4  # of a standard Gaussian, which batch norm starts with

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
        return _Module(self, class_count)


class _Module(nn.Module):
    """Written in 2-D, channels last: torch's fast 16-bit kernels exist for that layout only."""

    def __init__(self, spec: Cnn, class_count: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential()
        for inputs, outputs in pairwise((1, *spec.filters)):
            # No bias: batch norm would subtract it again.
            self.convolutions.append(nn.Conv2d(inputs, outputs, (1, 3), padding=(0, 1), bias=False))
            self.convolutions.append(_BatchNormReLU(outputs))
        self.convolutions.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        hidden = nn.Linear(spec.length * spec.filters[-1], spec.hidden)
        if spec.smooth_waves:
            _keep_smooth(hidden, spec.length, min(spec.smooth_waves, spec.length))
        if spec.difference_start:
            filters = next(self.convolutions.parameters()).detach()[::2]
            filters -= filters.mean(3, keepdim=True)
        self.dense = nn.Sequential(
            _Dropout(spec.dropout),
            hidden,
            nn.ReLU(inplace=True),
            nn.Linear(spec.hidden, class_count),
        )

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        training_step = self.training and not rows.requires_grad
        if rows.is_cpu and (training_step or not torch.is_grad_enabled()):
            maps = run_stack(self.convolutions, rows)
        else:
            maps = self.convolutions(rows[:, None, :, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        return self.dense(maps.flatten(1))


def _keep_smooth(hidden: nn.Linear, length: int, count: int) -> None:
    """Patterns have no fixed phase, so what differs between neighbouring positions is noise."""
    numbers = torch.arange(count)[:, None]
    waves = torch.cos(torch.pi * numbers * (torch.arange(length) + 0.5) / length)
    weights = hidden.weight.detach().view(hidden.out_features, length, -1)
    sizes = torch.randn(len(weights), count, weights.shape[2]) * 3 / length / (1 + numbers / 10)
    weights[:] = waves.T @ sizes
    hidden.bias.detach()[:] = -RELU_MEAN * weights.sum((1, 2))
    basis, shape = waves / waves.norm(dim=1, keepdim=True), weights.shape

    def smoothed(gradient: torch.Tensor) -> torch.Tensor:
        own = basis.to(gradient.device)
        return (own.T @ (own @ gradient.reshape(shape))).reshape(gradient.shape)

    hidden.weight.register_hook(smoothed)


class _BatchNormReLU(nn.BatchNorm2d):
    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        return super().forward(maps).relu_()


class _Dropout(nn.Dropout):
    """On a CPU, torch takes a tenth of a training step to draw the mask; NumPy, almost none."""

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        if not (self.training and values.is_cpu):
            return super().forward(values)
        rng = np.random.default_rng(int(torch.randint(2**62, ())))
        count = values.numel()
        draws = rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count]
        scales = (draws >= round(self.p * 2**16)) * np.float32(1 / (1 - self.p))
        return values * torch.from_numpy(scales).view(values.shape).to(values.dtype)
