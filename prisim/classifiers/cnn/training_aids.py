"""Starts and gradients that make `cnn` learn sooner. They are ours, and change no layer."""

import torch
from torch import nn

RELU_MEAN = 0.4  # of a standard Gaussian, which batch norm starts with


def start_with_differences(convolution: nn.Conv2d) -> None:
    """Make the weights of every second filter sum to 0."""
    filters = convolution.weight.detach()[::2]
    filters -= filters.mean(3, keepdim=True)


def keep_smooth(hidden: nn.Linear, length: int, wave_count: int) -> None:
    """Make the weights, and from now on their gradients, sums of the slowest cosines.

    Patterns have no fixed phase, so what differs between neighbouring positions is noise.
    """
    numbers = torch.arange(wave_count)[:, None]
    waves = torch.cos(torch.pi * numbers * (torch.arange(length) + 0.5) / length)
    weights = hidden.weight.detach().view(hidden.out_features, length, -1)
    # Quicker waves start smaller.
    sizes = (
        torch.randn(len(weights), wave_count, weights.shape[2]) * 3 / length / (1 + numbers / 10)
    )
    weights[:] = waves.T @ sizes
    hidden.bias.detach()[:] = -RELU_MEAN * weights.sum((1, 2))
    basis, shape = waves / waves.norm(dim=1, keepdim=True), weights.shape

    def project(gradient: torch.Tensor) -> torch.Tensor:
        own = basis.to(gradient.device)
        return (own.T @ (own @ gradient.reshape(shape))).reshape(gradient.shape)

    hidden.weight.register_hook(project)
