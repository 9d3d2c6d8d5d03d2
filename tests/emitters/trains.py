"""Pulse trains made without prisim's simulator."""

import numpy as np

FLEET_LEVELS = 1000 + 20.0 * np.arange(34)


def train(rng, cycle, *, bound=0.08, sigma=0, pulses=1000, missing=0.05, spurious=0.02, tick=0):
    """Arrival times that step through `cycle`, with uniform and Gaussian noise on the intervals."""
    ideal = np.resize(np.roll(cycle, rng.integers(len(cycle))), pulses)
    toa_us = np.cumsum(ideal + rng.uniform(-bound, bound, pulses) + rng.normal(0, sigma, pulses))
    strays = rng.uniform(toa_us[0], toa_us[-1], round(spurious * pulses))
    toa_us = np.sort(np.r_[toa_us[rng.random(pulses) >= missing], strays])
    return np.round(toa_us / tick) * tick if tick else toa_us


def copy_of(rng, levels=FLEET_LEVELS):
    return levels + rng.normal(0, 0.004, len(levels))
