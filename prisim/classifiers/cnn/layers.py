"""One layer of width-3 convolution, forward and backward, one sequence at a time.

Only a convolution's raw output is kept in memory. Batch norm and ReLU are applied again, in the
cache, by whoever reads it. A batch is (sequences, channels, positions): channels are padded to a
multiple of `GROUP`, and positions to a multiple of `WIDE` with `MARGIN` more on each side.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from prisim import compiling
from prisim.classifiers.cnn.vectors import Vector, add_product, load, prefetch, repeat, store, zeros

TAPS = 3
GROUP = 4  # output channels that share each load
WIDE, NARROW = 64, 16  # positions at a time; NARROW values are also one cache line
MARGIN = NARROW

kernel = partial(compiling.kernel, _nrt=False)
kernel_part = partial(compiling.kernel_part, _nrt=False, fastmath={"contract", "reassoc"})


class Activation(NamedTuple):
    """Per channel, `max(raw * scale + shift, floor)`: batch norm, then ReLU."""

    mean: np.ndarray
    scale: np.ndarray
    shift: np.ndarray
    floor: np.float32


@kernel_part
def _activate(raw: np.ndarray, activation: Activation, length: int, out: np.ndarray) -> None:
    for channel in range(len(activation.scale)):
        scale, shift = activation.scale[channel], activation.shift[channel]
        values, outs = raw[channel, MARGIN:], out[channel, MARGIN:]
        for i in range(length):
            value = values[i] * scale + shift
            outs[i] = activation.floor if value <= activation.floor else value


@kernel_part
def _convolve(rows: np.ndarray, weights: np.ndarray, out: np.ndarray, ahead: np.ndarray) -> None:
    """`weights` is (groups, inputs, taps, GROUP). Meanwhile, `ahead` is drawn into the cache."""
    stride, fetched = rows.shape[1], 0
    for start in range(MARGIN, stride - MARGIN, WIDE):
        weight = 0
        for group in range(len(weights)):
            a = b = c = d = zeros(WIDE)
            for channel in range(weights.shape[1]):
                for _ in range(2):
                    prefetch(ahead, min(fetched, ahead.size))
                    fetched += NARROW
                for tap in range(TAPS):
                    values = load(rows, channel * stride + start + tap - 1, WIDE)
                    a = add_product(a, values, repeat(weights, weight, WIDE))
                    b = add_product(b, values, repeat(weights, weight + 1, WIDE))
                    c = add_product(c, values, repeat(weights, weight + 2, WIDE))
                    d = add_product(d, values, repeat(weights, weight + 3, WIDE))
                    weight += GROUP
            first = group * GROUP * stride + start
            store(out, first, a)
            store(out, first + stride, b)
            store(out, first + 2 * stride, c)
            store(out, first + 3 * stride, d)


@kernel_part
def _add_moments(raw: np.ndarray, length: int, sums: np.ndarray) -> None:
    for channel in range(sums.shape[1]):
        values = raw[channel, MARGIN:]
        # Measured from one of the values, so that squares do not cancel in float32.
        origin, total, squares = values[length // 2], np.float32(0), np.float32(0)
        for i in range(length):
            deviation = values[i] - origin
            total += deviation
            squares += deviation * deviation
        exact = np.float64(origin)
        sums[0, channel] += total + length * exact
        sums[1, channel] += squares + exact * (2 * total + length * exact)


@kernel
def forward(
    inputs: np.ndarray,
    activation: Activation,
    weights: np.ndarray,
    length: int,
    outputs: np.ndarray,
    sums: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Convolve the activated inputs, and add each output channel's sum and squares to `sums`."""
    for row in range(len(inputs)):
        _activate(inputs[row], activation, length, scratch)
        _convolve(scratch, weights, outputs[row], inputs[min(row + 1, len(inputs) - 1)])
        _add_moments(outputs[row], length, sums)


@kernel_part
def _add_passed(
    raw: np.ndarray, activation: Activation, upstream: np.ndarray, length: int, sums: np.ndarray
) -> None:
    for channel in range(len(activation.scale)):
        scale, shift = activation.scale[channel], activation.shift[channel]
        mean, total, products = activation.mean[channel], np.float32(0), np.float32(0)
        values, ups = raw[channel, MARGIN:], upstream[channel, MARGIN:]
        for i in range(length):
            up = ups[i]
            passed = up if values[i] * scale + shift > 0 else np.float32(0)
            total += passed
            products += passed * (values[i] - mean)
        sums[0, channel] += total
        sums[1, channel] += products


@kernel
def add_passed(
    raw: np.ndarray, activation: Activation, upstream: np.ndarray, length: int, sums: np.ndarray
) -> None:
    """Sum the gradient that ReLU lets through, and its products with the centred values."""
    for row in range(len(raw)):
        _add_passed(raw[row], activation, upstream[row], length, sums)


class Upstream(NamedTuple):
    """What is known of a layer's output on the way back."""

    raw: np.ndarray
    gradient: np.ndarray
    """Of the activated output."""
    activation: Activation
    offset: np.ndarray
    slope: np.ndarray
    """Batch norm takes `offset + slope * centred value` from the gradient."""


@kernel_part
def _raw_gradient(upstream: Upstream, row: int, length: int, out: np.ndarray) -> None:
    activation = upstream.activation
    for channel in range(len(activation.scale)):
        scale, shift = activation.scale[channel], activation.shift[channel]
        mean = activation.mean[channel]
        offset, slope = upstream.offset[channel], upstream.slope[channel]
        values, ups = upstream.raw[row, channel, MARGIN:], upstream.gradient[row, channel, MARGIN:]
        outs = out[channel, MARGIN:]
        for i in range(length):
            up = ups[i]
            passed = up if values[i] * scale + shift > 0 else np.float32(0)
            outs[i] = scale * (passed - offset - (values[i] - mean) * slope)


Taps = tuple[Vector, Vector, Vector]


@partial(kernel_part, forceinline=True)
def _load_taps(array: np.ndarray, start: int, step: int) -> Taps:
    first, second = load(array, start, NARROW), load(array, start + step, NARROW)
    return first, second, load(array, start + 2 * step, NARROW)


@partial(kernel_part, forceinline=True)
def _store_taps(array: np.ndarray, start: int, taps: Taps) -> None:
    store(array, start, taps[0])
    store(array, start + NARROW, taps[1])
    store(array, start + 2 * NARROW, taps[2])


@partial(kernel_part, forceinline=True)
def _add_products(sums: Taps, taps: Taps, up: Vector) -> Taps:
    first, second = add_product(sums[0], taps[0], up), add_product(sums[1], taps[1], up)
    return first, second, add_product(sums[2], taps[2], up)


@kernel_part
def _correlate(rows: np.ndarray, gradient: np.ndarray, out: np.ndarray, ahead: np.ndarray) -> None:
    """Add to the weights' gradient, `out`: (groups, inputs, GROUP, taps, NARROW partial sums)."""
    stride, each, place, fetched = rows.shape[1], TAPS * NARROW, 0, 0
    for group in range(len(out)):
        for channel in range(out.shape[1]):
            a, b = _load_taps(out, place, NARROW), _load_taps(out, place + each, NARROW)
            c = _load_taps(out, place + 2 * each, NARROW)
            d = _load_taps(out, place + 3 * each, NARROW)
            for start in range(MARGIN, stride - MARGIN, NARROW):
                prefetch(ahead, min(fetched, ahead.size))
                fetched += NARROW // 2
                taps = _load_taps(rows, channel * stride + start - 1, 1)
                first = group * GROUP * stride + start
                a = _add_products(a, taps, load(gradient, first, NARROW))
                b = _add_products(b, taps, load(gradient, first + stride, NARROW))
                c = _add_products(c, taps, load(gradient, first + 2 * stride, NARROW))
                d = _add_products(d, taps, load(gradient, first + 3 * stride, NARROW))
            _store_taps(out, place, a)
            _store_taps(out, place + each, b)
            _store_taps(out, place + 2 * each, c)
            _store_taps(out, place + 3 * each, d)
            place += GROUP * each


@kernel
def backward(
    inputs: np.ndarray,
    activation: Activation,
    mirrored_weights: np.ndarray,
    length: int,
    upstream: Upstream,
    downstream: np.ndarray,
    sums: np.ndarray,
    weight_gradient: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """The gradients of the weights and of the activated inputs, with `add_passed` of the latter."""
    activated, raw_gradient = scratch[0], scratch[1]
    for row in range(len(inputs)):
        following = min(row + 1, len(inputs) - 1)
        _activate(inputs[row], activation, length, activated)
        _raw_gradient(upstream, row, length, raw_gradient)
        _correlate(activated, raw_gradient, weight_gradient, upstream.raw[following])
        if len(mirrored_weights):
            _convolve(raw_gradient, mirrored_weights, downstream[row], inputs[following])
            _add_passed(inputs[row], activation, downstream[row], length, sums)
