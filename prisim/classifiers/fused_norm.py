"""Batch norm and ReLU in one pass, for bfloat16 on a CPU.

torch's own kernels vectorise across channels, so they crawl on a network with 4 to 32 of them.
Here a channels-last tensor is a flat run of tiles, each many positions wide, and every
per-channel number is repeated to a tile's width. Anywhere else, torch's kernels are used.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from prisim import compiling

TILE = 256  # values, roughly: a whole number of positions
FLUSH_TILES = 64  # float32 sums move to float64 this often

kernel = partial(compiling.kernel, fastmath={"contract"})
kernel_part = partial(compiling.kernel_part, fastmath={"contract"})


@kernel_part
def _widen(half: np.uint16) -> np.float32:
    return np.uint32(np.uint32(half) << 16).view(np.float32)


@kernel_part
def _narrow(value: np.float32) -> np.uint16:
    bits = np.float32(value).view(np.uint32)
    return np.uint16(np.uint32(bits + np.uint32(0x8000)) >> 16)


@kernel_part
def _tiled(per_channel: np.ndarray) -> np.ndarray:
    tile = np.empty((max(1, TILE // len(per_channel)), len(per_channel)), np.float32)
    tile[:] = per_channel
    return tile.ravel()


@kernel_part
def _flush(sums: np.ndarray, totals: np.ndarray) -> None:
    for position in range(0, len(sums), len(totals)):
        for channel in range(len(totals)):
            totals[channel] += sums[position + channel]
    sums[:] = 0


@kernel
def _moments(x: np.ndarray, channels: int) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and variance."""
    # Measured from a value in the middle of the data, so that squares do not cancel.
    middle = len(x) // channels // 3 * channels
    origin = np.array([_widen(half) for half in x[middle : middle + channels]])
    origins = _tiled(origin)
    sums, squares = np.zeros_like(origins), np.zeros_like(origins)
    total, total_squares = np.zeros(channels), np.zeros(channels)
    for tile, start in enumerate(range(0, len(x), len(sums))):
        xs = x[start : start + len(sums)]
        for i in range(len(xs)):
            deviation = _widen(xs[i]) - origins[i]
            sums[i] += deviation
            squares[i] += deviation * deviation
        if tile % FLUSH_TILES == 0 or start + len(sums) >= len(x):
            _flush(sums, total)
            _flush(squares, total_squares)
    count = len(x) // channels
    return origin + total / count, np.maximum(total_squares / count - (total / count) ** 2, 0)


@kernel
def _activate(x: np.ndarray, scale: np.ndarray, shift: np.ndarray, out: np.ndarray) -> None:
    scales, shifts = _tiled(scale), _tiled(shift)
    for start in range(0, len(x), len(scales)):
        xs, outs = x[start : start + len(scales)], out[start : start + len(scales)]
        for i in range(len(xs)):
            value = _widen(xs[i]) * scales[i] + shifts[i]
            outs[i] = _narrow(np.float32(0) if value <= 0 else value)


@kernel
def _differentiate(
    x: np.ndarray, upstream: np.ndarray, numbers: np.ndarray, out: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Write x's gradient to `out`, and return the weight's and the bias's."""
    mean, inverse_std, scale, shift = numbers[0], numbers[1], numbers[2], numbers[3]
    means, scales, shifts = _tiled(mean), _tiled(scale), _tiled(shift)
    width = len(means)
    sums, products = np.zeros_like(means), np.zeros_like(means)
    bias_gradient, covariance = np.zeros(len(mean)), np.zeros(len(mean))
    for tile, start in enumerate(range(0, len(x), width)):
        xs, ups = x[start : start + width], upstream[start : start + width]
        for i in range(len(xs)):
            value, up = _widen(xs[i]), _widen(ups[i])
            passed = up if value * scales[i] + shifts[i] > 0 else np.float32(0)
            sums[i] += passed
            products[i] += passed * (value - means[i])
        if tile % FLUSH_TILES == 0 or start + width >= len(x):
            _flush(sums, bias_gradient)
            _flush(products, covariance)
    count = len(x) // len(mean)
    offsets, slopes = _tiled(bias_gradient / count), _tiled(covariance * inverse_std**2 / count)
    for start in range(0, len(x), width):
        xs, ups, outs = x[start:][:width], upstream[start:][:width], out[start:][:width]
        for i in range(len(xs)):
            value, up = _widen(xs[i]), _widen(ups[i])
            passed = up if value * scales[i] + shifts[i] > 0 else np.float32(0)
            outs[i] = _narrow(scales[i] * (passed - offsets[i] - (value - means[i]) * slopes[i]))
    return covariance * inverse_std, bias_gradient


def _flat(tensor: torch.Tensor) -> np.ndarray:
    """The bits of a channels-last bfloat16 tensor, as a view."""
    return tensor.detach().permute(0, 2, 3, 1).view(-1).view(torch.uint16).numpy()


def _channels_last(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, layer: Any
    ) -> torch.Tensor:
        x = _channels_last(x)
        mean, variance = layer.running_mean.numpy(), layer.running_var.numpy()
        if layer.training:
            count = x.numel() // len(mean)
            batch_mean, batch_variance = _moments(_flat(x), len(mean))
            mean += layer.momentum * (batch_mean - mean)
            variance += layer.momentum * (batch_variance * count / (count - 1) - variance)
            layer.num_batches_tracked += 1
            mean, variance = batch_mean, batch_variance
        inverse_std = (variance.astype(float) + layer.eps) ** -0.5
        scale = weight.detach().numpy() * inverse_std
        shift = bias.detach().numpy() - mean * scale
        out = torch.empty_like(x)
        _activate(_flat(x), scale, shift, _flat(out))
        context.save_for_backward(x)
        context.numbers = np.array([mean, inverse_std, scale, shift])
        return out

    @staticmethod
    def backward(context: Any, upstream: torch.Tensor) -> Any:
        [x] = context.saved_tensors
        out = torch.empty_like(x)
        weight, bias = _differentiate(
            _flat(x), _flat(_channels_last(upstream)), context.numbers, _flat(out)
        )
        return out, torch.from_numpy(weight).float(), torch.from_numpy(bias).float(), None


class BatchNormReLU(nn.BatchNorm2d):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        frozen_but_differentiated = not self.training and torch.is_grad_enabled()
        if x.is_cpu and x.dtype == torch.bfloat16 and not frozen_but_differentiated:
            return _Fused.apply(x, self.weight, self.bias, self)
        return super().forward(x).relu_()
