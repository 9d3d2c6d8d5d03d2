"""Scalar functions for the feature kernels, in forms that vectorise."""

from functools import partial
from typing import Any

import numpy as np

from prisim import compiling

kernel = partial(compiling.kernel, fastmath=True)
kernel_part = partial(compiling.kernel_part, fastmath=True)

Scalar = Any  # Numba, not the annotation, decides its width
f32 = np.float32  # constants are wrapped in it, or Numba would widen each expression to float64
RESOLUTION = f32(5e-4)  # octaves: smaller differences count as none


@kernel_part
def log2(value: Scalar) -> Scalar:
    """Within 0.001, and smooth: the float's exponent, and a cubic of its mantissa."""
    bits = f32(value).view(np.int32)
    rest = f32(bits & 0x7FFFFF) * f32(2**-23)
    return (
        f32((bits >> 23) - 127) + rest + rest * (f32(1) - rest) * (f32(0.4209) - f32(0.1564) * rest)
    )


@kernel_part
def magnitude(octaves: Scalar) -> Scalar:
    """A difference's order of magnitude: 0 for none, about 1 for a factor of four."""
    return log2(f32(1) + abs(octaves) / RESOLUTION) * f32(1 / 12)


@kernel_part
def signed_magnitude(octaves: Scalar) -> Scalar:
    return magnitude(octaves) if octaves > 0 else -magnitude(octaves)


@kernel_part
def zoomed(octaves: Scalar, spread: Scalar) -> Scalar:
    """Between -1 and 1, and steep across the pattern's own spread."""
    return octaves / (abs(octaves) + f32(2) * spread)


@kernel_part
def as_byte(value: Scalar) -> np.int8:
    """From -1 to 1."""
    return np.int8(np.rint(min(max(f32(value), f32(-1)), f32(1)) * f32(127)))
