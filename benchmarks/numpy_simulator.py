"""The baseline: scenario `paper` in NumPy, one sequence at a time, vectorised within it."""

import numpy as np

LENGTH = 1000


def _ideal(rng, modulation, count):
    if modulation == "CST":
        return np.full(count, rng.uniform(50, 4000))
    if modulation == "JIT":
        return rng.uniform(50, 4000) * np.abs(rng.normal(1, rng.uniform(0.05, 0.2), count))
    if modulation in ("STG", "DS"):
        cycle = rng.uniform(50, 4000, rng.integers(2, 11))
        if modulation == "DS":
            cycle = np.repeat(cycle, rng.integers(30, 121, len(cycle)))
        return cycle[(np.arange(count) + rng.integers(len(cycle))) % len(cycle)]
    phase = np.arange(count) * (rng.uniform(2, 10) / 1000) + rng.random()
    if modulation == "WOB":
        return rng.uniform(50, 2000) * (1 + rng.uniform(0.02, 0.5) * np.sin(2 * np.pi * phase))
    top = (200, 600, 1000, 1500, 2000, 4000)[rng.integers(6)]
    bottom = top / rng.uniform(2, 6)
    rise = (top - bottom) * (phase % 1)
    return bottom + rise if modulation == "SLU" else top - rise


def simulate_one(rng, modulation):
    missing, spurious = rng.uniform(0, 0.3, 2)
    count = int((LENGTH + 1) / (1 - missing) * 1.1)
    bound = rng.uniform(0.5, 2)
    times = np.cumsum(_ideal(rng, modulation, count) + rng.uniform(-bound, bound, count))
    extra = rng.uniform(0, times[-1], int(spurious * count))
    observed = np.sort(np.concatenate([times[rng.random(count) >= missing], extra]))
    return np.diff(observed[: LENGTH + 1]).astype(np.float32)
