"""One layer of width-3 convolution, forward and backward.

A batch is one strip of (positions, channels, lanes): a sequence lies in each lane, and further ones
follow after a gap. `live`, which has no channels, is 0 in gaps and spare lanes, and else 1. Only
a convolution's raw output is stored: whoever reads it applies batch norm and ReLU again.

Winograd's F(4, 3) turns a tile's 4 positions and their 2 neighbours into a spectrum of 6 values,
which takes 6 products for each pair of channels where a plain convolution takes 12.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from prisim import compiling
from prisim.classifiers.cnn.vectors import (
    LANES,
    Rows,
    at_least,
    linear_map,
    load,
    outer,
    prefetch,
    row_sums,
    spread,
    store,
    where_positive,
    zeros,
)

TILE, SPECTRUM = 4, 6
GROUP, TILES = 8, 3  # the output channels and the tiles whose sums fill the registers
SUMS, STRIDE = GROUP * TILES, TILES * TILE
# The weights' gradient is summed in registers over so many strides, for a group and a pair.
STRIDES_AT_ONCE, PAIR = 8, LANES // GROUP
PAIR_ROWS = STRIDES_AT_ONCE * TILES * PAIR
PIECE = 1024  # positions that share a sum in float32

WEIGHTS_TO_SPECTRUM = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_TO_SPECTRUM = [
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
]
_TO_TILE = [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
_to_spectrum, _to_tile = linear_map(_TO_SPECTRUM), linear_map(_TO_TILE)
_from_tile, _total = linear_map(np.transpose(_TO_TILE).tolist()), linear_map([[1] * TILE])

# The columns of a table with a row for each channel. The activation is
# max(raw × SCALE + SHIFT, FLOOR), and batch norm takes OFFSET + raw × SLOPE from its gradient.
COLUMNS = 6
SCALE, SHIFT, FLOOR, MEAN, OFFSET, SLOPE = range(COLUMNS)

kernel = partial(compiling.kernel, _nrt=False)
kernel_part = partial(compiling.kernel_part, _nrt=False, forceinline=True)


class Maps(NamedTuple):
    raw: np.ndarray
    table: np.ndarray


@kernel_part
def _column(maps: Maps, channel: int, column: int) -> Rows:
    return spread(maps.table, channel * COLUMNS + column, 1)


@kernel_part
def _activated(maps: Maps, channel: int, raw: Rows) -> Rows:
    normalised = raw * _column(maps, channel, SCALE) + _column(maps, channel, SHIFT)
    return at_least(normalised, _column(maps, channel, FLOOR))


@kernel_part
def _add_to(sums: np.ndarray, row: int, rows: Rows) -> None:
    store(sums, row, 1, load(sums, row, 1, 1) + rows)


class Scratch(NamedTuple):
    """One thread's room to work in."""

    spectra: np.ndarray
    """For each of STRIDES_AT_ONCE: (SPECTRUM, channels, TILES) rows."""
    mixed: np.ndarray
    """(SPECTRUM, GROUP, TILES) rows."""
    pairs: np.ndarray
    """On the way back, the inputs' spectra. For each part: (pairs, PAIR_ROWS) rows."""


@kernel_part
def _mix(
    spectra: np.ndarray,
    weights: np.ndarray,
    group: int,
    mixed: np.ndarray,
    ahead: tuple[np.ndarray, np.ndarray],
    start: int,
) -> None:
    """One group's spectra from those of all channels.

    Behind the arithmetic, the next stride of the two strips in `ahead` is drawn into the cache.
    """
    groups, _, channels, _ = weights.shape
    steps, row = SPECTRUM * channels, 0
    widths = ahead[0][0].size, ahead[1][0].size
    first_pace = min(LANES, STRIDE * widths[0] // (groups * steps))
    second_pace = min(LANES, STRIDE * widths[1] // (groups * steps))
    first = (start + STRIDE + 2) * widths[0] + group * steps * first_pace
    second = (start + STRIDE + 2) * widths[1] + group * steps * second_pace
    for part in range(SPECTRUM):
        total = zeros(SUMS)
        for _ in range(channels):
            prefetch(ahead[0], first + row * first_pace)
            prefetch(ahead[1], second + row * second_pace)
            factors = spread(weights, (group * steps + row) * GROUP, GROUP)
            total = total + outer(factors, load(spectra, row * TILES, 1, TILES))
            row += 1
        store(mixed, part * SUMS, 1, total)


@kernel
def forward(
    inputs: Maps,
    live: np.ndarray,
    weights: np.ndarray,
    outputs: np.ndarray,
    sums: np.ndarray,
    scratch: Scratch,
) -> None:
    """Convolve the activated inputs. `weights` is (groups, SPECTRUM, inputs, GROUP).

    `sums` gets each piece's totals of the outputs and of their squares.
    """
    ins, outs = inputs.raw.shape[1], outputs.shape[1]
    for start in range(0, len(live) - 2, STRIDE):
        piece = start // PIECE * 2 * outs
        for tile in range(TILES):
            place = start + tile * TILE
            alive = load(live, place, 1, SPECTRUM)
            for channel in range(ins):
                raw = load(inputs.raw, place * ins + channel, ins, SPECTRUM)
                spectrum = _to_spectrum(_activated(inputs, channel, raw) * alive)
                store(scratch.spectra, channel * TILES + tile, ins * TILES, spectrum)
        for group in range(len(weights)):
            _mix(scratch.spectra, weights, group, scratch.mixed, (inputs.raw, outputs), start)
            for tile in range(TILES):
                place = start + tile * TILE + 1
                alive = load(live, place, 1, TILE)
                for channel in range(group * GROUP, min((group + 1) * GROUP, outs)):
                    values = _mixed_tile(scratch, channel, tile) * alive
                    store(outputs, place * outs + channel, outs, values)
                    _add_to(sums, piece + channel, _total(values))
                    _add_to(sums, piece + outs + channel, _total(values * values))


@kernel_part
def _mixed_tile(scratch: Scratch, channel: int, tile: int) -> Rows:
    return _to_tile(load(scratch.mixed, channel % GROUP * TILES + tile, SUMS, SPECTRUM))


class Gradients(NamedTuple):
    """Those of maps are of their values between batch norm and ReLU."""

    outputs: np.ndarray
    inputs: np.ndarray
    sums: np.ndarray
    """Each piece's totals of `inputs`, and of its products with the centred raw inputs."""
    weights: np.ndarray
    """(SPECTRUM, groups, pairs, GROUP, PAIR)."""


@kernel
def backward(
    inputs: Maps,
    live: np.ndarray,
    mirrored_weights: np.ndarray,
    outputs: Maps,
    gradients: Gradients,
    scratch: Scratch,
) -> None:
    """From the outputs' gradient, the other gradients. Batch norm's scale is left to the caller."""
    ins, outs = inputs.raw.shape[1], outputs.raw.shape[1]
    strides = (len(live) - 2) // STRIDE
    for stride in range(strides):
        start, slot = stride * STRIDE, stride % STRIDES_AT_ONCE
        spectra, ahead = scratch.spectra[slot], (outputs.raw, gradients.outputs)
        _transform_gradient(outputs, gradients.outputs, live, start, spectra)
        for group in range(-(-ins // GROUP)):
            if group < len(mirrored_weights):
                _mix(spectra, mirrored_weights, group, scratch.mixed, ahead, start)
            for tile in range(TILES):
                place, time = start + tile * TILE + 1, slot * TILES + tile
                for channel in range(group * GROUP, min((group + 1) * GROUP, ins)):
                    alive, mixed = load(live, place, 1, TILE), _mixed_tile(scratch, channel, tile)
                    spectrum = _from_tile(
                        _pass_back(inputs, alive, mixed, place, channel, gradients)
                    )
                    row = channel // PAIR * PAIR_ROWS + time * PAIR + channel % PAIR
                    store(scratch.pairs, row, scratch.pairs.shape[1], spectrum)
        if slot == STRIDES_AT_ONCE - 1 or stride == strides - 1:
            _correlate(scratch, slot + 1, outs, gradients.weights)


@kernel_part
def _transform_gradient(
    maps: Maps, gradient: np.ndarray, live: np.ndarray, start: int, spectra: np.ndarray
) -> None:
    """One stride's spectra of the gradient before batch norm."""
    channels = maps.raw.shape[1]
    for tile in range(TILES):
        place = start + tile * TILE
        alive = load(live, place, 1, SPECTRUM)
        for channel in range(channels):
            raw = load(maps.raw, place * channels + channel, channels, SPECTRUM)
            taken = raw * _column(maps, channel, SLOPE) + _column(maps, channel, OFFSET)
            values = load(gradient, place * channels + channel, channels, SPECTRUM) - taken * alive
            store(spectra, channel * TILES + tile, channels * TILES, _to_spectrum(values))


@kernel_part
def _pass_back(
    inputs: Maps, alive: Rows, gradient: Rows, place: int, channel: int, gradients: Gradients
) -> Rows:
    """Store and sum what ReLU lets through of one tile's gradient. Returns the activated tile."""
    channels = inputs.raw.shape[1]
    row, piece = place * channels + channel, place // PIECE * 2 * channels
    for ahead in range(STRIDE, STRIDE + TILE):
        prefetch(inputs.raw, (row + ahead * channels) * LANES)
        prefetch(gradients.inputs, (row + ahead * channels) * LANES)
    raw = load(inputs.raw, row, channels, TILE)
    values = _activated(inputs, channel, raw) * alive
    passed, centred = where_positive(values, gradient), raw - _column(inputs, channel, MEAN)
    store(gradients.inputs, row, channels, passed)
    _add_to(gradients.sums, piece + channel, _total(passed))
    _add_to(gradients.sums, piece + channels + channel, _total(passed * centred))
    return values


@kernel_part
def _correlate(scratch: Scratch, strides: int, outs: int, sums: np.ndarray) -> None:
    """Add to the weights' gradient, from the spectra of the last few strides."""
    row = 0
    for part in range(SPECTRUM):
        for group in range(sums.shape[1]):
            for pair in range(sums.shape[2]):
                products, second = zeros(LANES), part * scratch.pairs.shape[1] + pair * PAIR_ROWS
                for stride in range(strides):
                    first = (
                        stride * scratch.spectra.shape[1] + (part * outs + group * GROUP) * TILES
                    )
                    for tile in range(TILES):
                        ups = load(scratch.spectra, first + tile, TILES, GROUP)
                        products = products + outer(ups, load(scratch.pairs, second, 1, PAIR))
                        second += PAIR
                _add_to(sums, row, row_sums(products))
                row += 1
