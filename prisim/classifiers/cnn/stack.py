"""All the convolutions, batch norms and ReLUs of the network as one differentiable function.

torch's CPU kernels vectorise across channels, so they crawl on a network with 4 to 32 of them,
and they pass over memory once for each operation. These vectorise across sequences.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from math import ceil
from typing import Any

import numpy as np
import torch
from torch import nn

from prisim.classifiers.cnn import layers
from prisim.classifiers.cnn.layers import GROUP, PAIR, SPECTRUM, STRIDE, Maps
from prisim.classifiers.cnn.vectors import LANES


def run_stack(stack: nn.Sequential, rows: torch.Tensor) -> torch.Tensor:
    """Rows of (sequences, length) to maps of (sequences, length, channels)."""
    return _Stack.apply(rows, stack, *stack.parameters())


class _Stack(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: torch.Tensor, stack: Any, *_: torch.Tensor) -> Any:
        live = _as_strip(torch.ones_like(rows)[..., None])
        maps, context.steps = Maps(_as_strip(rows[..., None]), _table(0, 1, 0, -np.inf)), []
        for convolution, norm in zip(stack[::2], stack[1::2], strict=True):
            weights = convolution.weight.detach().numpy()[:, :, 0]
            raw, sums = _convolved(maps, live, weights)
            mean, variance = _statistics(norm, sums, rows.numel())
            inverse_std = (variance + norm.eps) ** -0.5
            if stack.training:
                context.steps.append((maps, weights, inverse_std))
            scale = norm.weight.detach().numpy() * inverse_std
            maps = Maps(raw, _table(mean, scale, norm.bias.detach().numpy() - mean * scale, 0))
        table = torch.from_numpy(maps.table)[..., None]
        activated = torch.from_numpy(maps.raw) * table[:, layers.SCALE]
        activated.add_(table[:, layers.SHIFT]).relu_()
        context.last = maps, activated, live
        count, length = rows.shape
        return _sequences(activated, count, length).flatten(0, 1)[:count]

    @staticmethod
    def backward(context: Any, maps_gradient: torch.Tensor) -> Any:
        count, length, _ = maps_gradient.shape
        maps, activated, live = context.last
        passed = torch.from_numpy(_as_strip(maps_gradient)).mul_(activated.sign())
        centred = torch.from_numpy(maps.raw - maps.table[:, layers.MEAN, None])
        sums = torch.stack([passed.sum(0), centred.mul_(passed).sum(0)]).double().sum(2).numpy()
        gradient = passed.numpy()
        found: list[np.ndarray] = []
        while context.steps:
            inputs, weights, inverse_std = context.steps.pop()
            offset, slope = sums / (count * length)
            maps.table[:, layers.SLOPE] = slope = slope * inverse_std**2
            maps.table[:, layers.OFFSET] = offset - slope * maps.table[:, layers.MEAN]
            of_norm = sums[1] * inverse_std, sums[0]
            of_weights, gradient, sums = _differentiated(inputs, live, weights, maps, gradient)
            maps, found = inputs, [of_weights[:, :, None], *of_norm, *found]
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
    norm.num_batches_tracked.numpy()[...] += 1
    return mean, variance


def _table(mean: Any, scale: Any, shift: Any, floor: float) -> np.ndarray:
    table = np.zeros((np.size(mean), layers.COLUMNS), np.float32)
    table[:, layers.MEAN], table[:, layers.FLOOR] = mean, floor
    table[:, layers.SCALE], table[:, layers.SHIFT] = scale, shift
    return table


def _convolved(
    inputs: Maps, live: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    outs, ins, _ = weights.shape
    outputs, spectra = _new_strip(len(live), outs), _spectra_of(weights)

    def work(part: slice) -> np.ndarray:
        own, sums = Maps(inputs.raw[part], inputs.table), _new_sums(part, outs)
        layers.forward(own, live[part], spectra, outputs[part], sums, _new_scratch(1, ins, 0))
        return sums.sum(axis=(0, 3), dtype=float)

    return outputs, np.sum(_in_parts(work, len(live)), axis=0)


def _differentiated(
    inputs: Maps, live: np.ndarray, weights: np.ndarray, outputs: Maps, upstream: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The weights' gradient, the inputs' gradient, and the latter's sums."""
    outs, ins, _ = weights.shape
    scale, groups, pairs = (
        outputs.table[:, layers.SCALE, None, None],
        ceil(outs / GROUP),
        ceil(ins / PAIR),
    )
    is_first = inputs.table[0, layers.FLOOR] < 0  # its inputs are the data, which need no gradient
    mirrored = _spectra_of((weights * scale).transpose(1, 0, 2)[: 0 if is_first else ins, :, ::-1])
    downstream = _new_strip(len(live), ins)

    def work(part: slice) -> tuple[np.ndarray, np.ndarray]:
        sums, products = _new_sums(part, ins), _zeros(SPECTRUM, groups, pairs, GROUP, PAIR)
        before, after = (Maps(each.raw[part], each.table) for each in (inputs, outputs))
        gradients = layers.Gradients(upstream[part], downstream[part], sums, products)
        scratch = _new_scratch(layers.STRIDES_AT_ONCE, outs, pairs)
        layers.backward(before, live[part], mirrored, after, gradients, scratch)
        return products, sums.sum(axis=(0, 3), dtype=float)

    products, sums = (
        np.sum(each, axis=0) for each in zip(*_in_parts(work, len(live)), strict=True)
    )
    spectra = products.transpose(1, 3, 2, 4, 0).reshape(groups * GROUP, -1, SPECTRUM)[:outs, :ins]
    return spectra @ layers.WEIGHTS_TO_SPECTRUM[:, ::-1] * scale, downstream, sums


def _in_parts(work: Callable[[slice], Any], positions: int) -> list[Any]:
    """Share a strip among as many threads as torch would use. Each reads one past both ends."""
    strides = positions // STRIDE
    threads = min(torch.get_num_threads(), strides)
    ends = np.arange(threads + 1) * strides // threads * STRIDE
    first, *others = (slice(start, stop + 2) for start, stop in pairwise(ends))
    with ThreadPoolExecutor(threads) as pool:
        started = pool.map(work, others)
        return [work(first), *started]


def _spectra_of(weights: np.ndarray) -> np.ndarray:
    outs, ins, _ = weights.shape
    padded = np.zeros((ceil(outs / GROUP) * GROUP, ins, SPECTRUM), np.float32)
    padded[:outs] = weights @ layers.WEIGHTS_TO_SPECTRUM.T
    return padded.reshape(-1, GROUP, ins, SPECTRUM).transpose(0, 3, 2, 1).copy()


def _as_strip(sequences: torch.Tensor) -> np.ndarray:
    """From (sequences, length, channels)."""
    count, length, channels = sequences.shape
    positions = ceil(ceil(count / LANES) * (length + 1) / STRIDE) * STRIDE + 2
    strip = _zeros(positions, channels, LANES)
    blocks = _sequences(torch.from_numpy(strip), count, length)
    for block, own in zip(blocks, sequences.split(LANES), strict=True):
        block[: len(own)] = own
    return strip


def _sequences(strip: torch.Tensor, count: int, length: int) -> torch.Tensor:
    """A view of (blocks, lanes, length, channels)."""
    blocks = strip[: ceil(count / LANES) * (length + 1)].unflatten(0, (-1, length + 1))
    return blocks[:, 1:].permute(0, 3, 1, 2)


# These come from torch, which aligns arrays with cache lines.
def _zeros(*shape: int) -> np.ndarray:
    return torch.zeros(shape, dtype=torch.float32).numpy()


def _new_strip(positions: int, channels: int) -> np.ndarray:
    strip = torch.empty(positions, channels, LANES, dtype=torch.float32).numpy()
    strip[0] = strip[-1] = 0  # the kernels write all the rest
    return strip


def _new_sums(part: slice, channels: int) -> np.ndarray:
    return _zeros((part.stop - part.start) // layers.PIECE + 1, 2, channels, LANES)


def _new_scratch(strides: int, channels: int, pairs: int) -> layers.Scratch:
    # A last group may read past its channels. The odd row keeps parts out of one set of the cache.
    spectra = _zeros(strides, (SPECTRUM * channels + GROUP) * layers.TILES + 1, LANES)
    mixed = _zeros(SPECTRUM * layers.SUMS, LANES)
    return layers.Scratch(spectra, mixed, _zeros(SPECTRUM, pairs * layers.PAIR_ROWS + 1, LANES))
