"""Scalar functions for the feature kernels, in forms that vectorise."""

import numpy as np
from numba import njit

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

f32 = np.float32  # constants are wrapped in it, or Numba would widen each expression to float64
RESOLUTION = f32(5e-4)  # octaves: smaller differences count as none


@kernel
def log2(value: float) -> float:
    """Within 0.001, and smooth: the float's exponent, and a cubic of its mantissa."""
    bits = f32(value).view(np.int32)
    rest = f32(bits & 0x7FFFFF) * f32(2**-23)
    return (
        f32((bits >> 23) - 127) + rest + rest * (f32(1) - rest) * (f32(0.4209) - f32(0.1564) * rest)
    )


@kernel
def magnitude(octaves: float) -> float:
    """A difference's order of magnitude: 0 for none, about 1 for a factor of four."""
    return log2(f32(1) + abs(octaves) / RESOLUTION) * f32(1 / 12)


@kernel
def signed_magnitude(octaves: float) -> float:
    return magnitude(octaves) if octaves > 0 else -magnitude(octaves)


@kernel
def zoomed(octaves: float, spread: float) -> float:
    """Between -1 and 1, and steep across the pattern's own spread."""
    return octaves / (abs(octaves) + f32(2) * spread)


@kernel
def as_byte(value: float) -> int:
    """From -1 to 1."""
    return np.int8(np.rint(min(max(f32(value), f32(-1)), f32(1)) * f32(127)))
