"""Other ways in which the seven modulations are built, for scenarios to name as functions.

Each returns one cycle of intervals in µs, as a user's own modulation does.
"""

import numpy as np
from numpy.random import Generator

RAMPS = 8  # in a cycle, so that a period need not be whole
UNREPEATED_PULSES = 2048


def bent_slide(
    rng: Generator, pri_us: float, ratio: float, period_pulses: float, bend: float
) -> np.ndarray:
    """From `pri_us` to `ratio` times it. `bend` 0 is linear, 1 geometric, 2 linear in the PRF."""
    pulses = round(period_pulses * RAMPS)
    place = (np.arange(pulses) * RAMPS % pulses) / pulses
    power = 1 - bend or 1e-6
    return pri_us * (1 + place * (ratio**power - 1)) ** (1 / power)


def unsteady_constant(rng: Generator, pri_us: float, sigma: float, drift: float) -> np.ndarray:
    """Gaussian noise and a slow swing, both relative, and too small to be a modulation."""
    swing = drift * np.sin(np.linspace(0, 2 * np.pi, UNREPEATED_PULSES))
    return pri_us * (1 + swing + sigma * rng.standard_normal(UNREPEATED_PULSES))


def stepped_jitter(rng: Generator, pri_us: float, jitter: float, levels: float) -> np.ndarray:
    """Each interval is one of many evenly spaced values, as a digital timer makes them."""
    return pri_us * rng.choice(
        np.linspace(1 - jitter, 1 + jitter, round(levels)), UNREPEATED_PULSES
    )


def _grid_levels(rng: Generator, pri_us: float, spread: float, levels: float) -> np.ndarray:
    """Evenly spaced levels in a random order. Some may recur, though never in a row."""
    count = round(levels)
    steps = rng.permutation(count)
    if count > 3 and rng.random() < 0.5:
        choices = rng.integers(2, count)
        steps = np.cumsum(rng.integers(1, choices, count)) % choices
    return pri_us * (1 + spread * (2 * (steps - steps.min()) / np.ptp(steps) - 1))


def grid_stagger(rng: Generator, pri_us: float, spread: float, levels: float) -> np.ndarray:
    while True:
        cycle = _grid_levels(rng, pri_us, spread, levels)
        rising = np.count_nonzero(np.roll(cycle, -1) > cycle)
        # Five or more even steps in one direction are a slide.
        if len(cycle) < 5 or 1 < rising < len(cycle) - 1:
            break
    held = np.ones(len(cycle), int)
    held[0] += rng.random() < 0.2
    return np.repeat(cycle, held)


def grid_dwells(
    rng: Generator, pri_us: float, spread: float, levels: float, dwell_pulses: float
) -> np.ndarray:
    """Dwells of one length, on levels that rise, fall or come in any order."""
    cycle = _grid_levels(rng, pri_us, spread, levels)
    order = rng.integers(-1, 2)
    return np.repeat(np.unique(cycle)[::order] if order else cycle, round(dwell_pulses))


def sine_wobble(
    rng: Generator, pri_us: float, amplitude: float, period_pulses: float, in_time: float
) -> np.ndarray:
    """A whole period of a sine over the pulse number or, with `in_time` 1, over time."""
    angle = np.linspace(0, 2 * np.pi, round(period_pulses), endpoint=False)
    if in_time:
        return pri_us * (1 - amplitude**2) / (1 - amplitude * np.sin(angle))
    return pri_us * (1 + amplitude * np.sin(angle))
