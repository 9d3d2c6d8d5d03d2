"""All the convolutions, batch norms and ReLUs of the network as one differentiable function.

torch's CPU kernels vectorise across channels, so they crawl on a network with 4 to 32 of them,
and they pass over memory once for each operation. These vectorise along the sequence.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from prisim.classifiers.cnn import layers
from prisim.classifiers.cnn.layers import GROUP, MARGIN, NARROW, TAPS, WIDE, Activation, Upstream

_UNCHANGED = Activation(
    mean=np.zeros(1, np.float32),
    scale=np.ones(1, np.float32),
    shift=np.zeros(1, np.float32),
    floor=np.float32(-np.inf),
)


def run_stack(stack: nn.Sequential, rows: torch.Tensor) -> torch.Tensor:
    """Rows of (sequences, length) to maps of (sequences, length, channels)."""
    return _Stack.apply(rows, stack, *stack.parameters())


class _Stack(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, stack: Any, *_: torch.Tensor) -> Any:
        count, length = rows.shape
        raw, activation = _batch(count, 1, length), _UNCHANGED
        _inner(raw, 1, length)[:, 0] = rows.numpy()
        context.steps = []
        for convolution, norm in zip(stack[::2], stack[1::2], strict=True):
            weights = convolution.weight.detach().numpy()[:, :, 0]
            output, sums = _convolved(raw, activation, weights, length, stack.training)
            mean, variance = _statistics(norm, sums, count * length)
            inverse_std = (variance + norm.eps) ** -0.5
            if stack.training:
                context.steps.append((raw, activation, weights, inverse_std))
            scale = norm.weight.detach().numpy() * inverse_std
            numbers = np.array([mean, scale, norm.bias.detach().numpy() - mean * scale], np.float32)
            raw, activation = output, Activation(numbers[0], numbers[1], numbers[2], np.float32(0))
        context.last = raw, activation
        maps = _inner(raw, len(mean), length) * activation.scale[:, None]
        maps += activation.shift[:, None]
        return torch.from_numpy(maps).relu_().transpose(1, 2)

    @staticmethod
    def backward(context: Any, maps_gradient: torch.Tensor) -> Any:
        count, length, channels = maps_gradient.shape
        raw, activation = context.last
        gradient, sums = _batch(count, channels, length), np.zeros((2, channels))
        _inner(gradient, channels, length)[:] = maps_gradient.transpose(1, 2).numpy()
        layers.add_passed(raw, activation, gradient, length, sums)
        found: list[np.ndarray] = []
        while context.steps:
            inputs, before, weights, inverse_std = context.steps.pop()
            offset, slope = sums / (count * length)
            slope = (slope * inverse_std**2).astype(np.float32)
            upstream = Upstream(raw, gradient, activation, offset.astype(np.float32), slope)
            found = [sums[1] * inverse_std, sums[0], *found]
            of_weights, gradient, sums = _differentiated(inputs, before, weights, length, upstream)
            found.insert(0, of_weights[:, :, None])
            raw, activation = inputs, before
        return None, None, *(torch.from_numpy(each).float() for each in found)


def _statistics(norm: Any, sums: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and variance that batch norm divides by. Training updates its running ones."""
    running_mean, running_variance = norm.running_mean.numpy(), norm.running_var.numpy()
    if not norm.training:
        return running_mean.astype(float), running_variance.astype(float)
    mean = sums[0] / count
    variance = np.maximum(sums[1] / count - mean**2, 0)
    running_mean += norm.momentum * (mean - running_mean)
    running_variance += norm.momentum * (variance * count / (count - 1) - running_variance)
    norm.num_batches_tracked += 1
    return mean, variance


def _convolved(
    inputs: np.ndarray, activation: Activation, weights: np.ndarray, length: int, summed: bool
) -> tuple[np.ndarray, np.ndarray]:
    outputs, grouped = _batch(len(inputs), len(weights), length), _grouped(weights)

    def work(part: slice) -> np.ndarray:
        sums, [scratch] = np.zeros((2, len(weights) * summed)), _zeros(1, *inputs.shape[1:])
        layers.forward(inputs[part], activation, grouped, length, outputs[part], sums, scratch)
        return sums

    return outputs, np.sum(_in_parts(work, len(inputs)), axis=0)


def _differentiated(
    inputs: np.ndarray, activation: Activation, weights: np.ndarray, length: int, up: Upstream
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights' gradient, the activated inputs' gradient, and the latter's sums."""
    outputs, channels, _ = weights.shape
    wanted = 0 if activation is _UNCHANGED else channels
    mirrored = _grouped(weights.transpose(1, 0, 2)[:wanted, :, ::-1])
    gradient = _batch(len(inputs), wanted, length)

    def work(part: slice) -> tuple[np.ndarray, np.ndarray]:
        sums = np.zeros((2, channels))
        partial = _zeros(up.raw.shape[1] // GROUP, channels, GROUP, TAPS, NARROW)
        scratch = _zeros(2, max(inputs.shape[1], up.raw.shape[1]), inputs.shape[2])
        own = up._replace(raw=up.raw[part], gradient=up.gradient[part])
        layers.backward(
            inputs[part], activation, mirrored, length, own, gradient[part], sums, partial, scratch
        )
        return partial.sum(-1), sums

    parts = zip(*_in_parts(work, len(inputs)), strict=True)
    of_weights, sums = (np.sum(each, axis=0) for each in parts)
    return of_weights.swapaxes(1, 2).reshape(-1, channels, TAPS)[:outputs], gradient, sums


def _in_parts(work: Callable[[slice], Any], count: int) -> list[Any]:
    """Share the batch among as many threads as torch would use."""
    threads = max(1, min(torch.get_num_threads(), count))
    first, *others = (slice(*ends) for ends in pairwise(np.arange(threads + 1) * count // threads))
    with ThreadPoolExecutor(threads) as pool:
        started = pool.map(work, others)
        return [work(first), *started]


def _grouped(weights: np.ndarray) -> np.ndarray:
    outputs, inputs, _ = weights.shape
    padded = np.zeros((_rounded_up(outputs, GROUP), inputs, TAPS), np.float32)
    padded[:outputs] = weights
    return padded.reshape(-1, GROUP, inputs, TAPS).transpose(0, 2, 3, 1).copy()


# These come from torch, which aligns arrays with cache lines.
def _batch(count: int, channels: int, length: int) -> np.ndarray:
    shape = count, _rounded_up(channels, GROUP), _rounded_up(length, WIDE) + 2 * MARGIN
    return torch.empty(shape, dtype=torch.float32).numpy()


def _zeros(*shape: int) -> np.ndarray:
    return torch.zeros(shape, dtype=torch.float32).numpy()


def _inner(batch: np.ndarray, channels: int, length: int) -> np.ndarray:
    return batch[:, :channels, MARGIN : MARGIN + length]


def _rounded_up(number: int, step: int) -> int:
    return -(-number // step) * step
