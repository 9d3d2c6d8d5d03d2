"""Drawn parameters, one record per sequence: what modulations hand to the pulse kernel."""

import numpy as np

MAX_LEVELS = 64
STEPS, RAMP, SINE, TABLE = range(4)

# NaN marks a parameter that the modulation does not have.
PATTERN = np.dtype(
    [
        ("shape", "i8"),
        ("phase", "f8"),  # where in its cycle the pattern starts, 0 to 1
        ("mean_pri_us", "f8"),
        ("base_pri_us", "f8"),  # what relative timing errors refer to
        ("std_pri_us", "f8"),  # what roughness refers to
        ("min_pri_us", "f8"),
        ("max_pri_us", "f8"),
        ("period_pulses", "f8"),
        ("amplitude", "f8"),
        ("jitter", "f8"),
        ("cycle_start", "i8"),  # where a TABLE's intervals begin among all cycles
        ("level_count", "i8"),
        ("levels_us", "f8", MAX_LEVELS),
        ("dwell_pulses", "i4", MAX_LEVELS),
        ("uniform_jitter", "?"),
        ("random_order", "?"),
        ("falling", "?"),
    ],
    align=True,
)
# The truth that a shard stores of each pattern, beside its levels and dwells.
PATTERN_COLUMNS = (
    "mean_pri_us",
    "min_pri_us",
    "max_pri_us",
    "period_pulses",
    "amplitude",
    "jitter",
    "uniform_jitter",
    "random_order",
)

IMPAIRMENT = np.dtype(
    [
        (name, "f8")
        for name in (
            "missing_rate",
            "spurious_rate",
            "missing_run_pulses",
            "perturbation_us",
            "roughness_us",
            "timing_error_us",
            "tick_us",
            "outlier_rate",
            "echo_rate",
            "echo_delay_us",
        )
    ]
)


def new_patterns(rng: np.random.Generator, count: int, shape: int) -> np.ndarray:
    patterns = np.zeros(count, PATTERN)
    patterns["shape"] = shape
    patterns["phase"] = rng.random(count)
    for name in ("min_pri_us", "max_pri_us", "period_pulses", "amplitude", "jitter"):
        patterns[name] = np.nan
    return patterns


def step_patterns(
    rng: np.random.Generator, levels_us: np.ndarray, dwells: np.ndarray
) -> np.ndarray:
    """Hold each of `levels_us` (sequences × levels) for `dwells` pulses. Unused levels have 0."""
    count, width = levels_us.shape
    patterns = new_patterns(rng, count, STEPS)
    period = dwells.sum(axis=1)
    mean = (levels_us * dwells).sum(axis=1) / period
    patterns["levels_us"][:, :width] = levels_us
    patterns["dwell_pulses"][:, :width] = dwells
    patterns["level_count"] = (dwells > 0).sum(axis=1)
    patterns["period_pulses"] = period
    patterns["mean_pri_us"] = patterns["base_pri_us"] = mean
    patterns["std_pri_us"] = np.sqrt(((levels_us - mean[:, None]) ** 2 * dwells).sum(1) / period)
    patterns["min_pri_us"] = levels_us.min(axis=1, where=dwells > 0, initial=np.inf)
    patterns["max_pri_us"] = levels_us.max(axis=1, where=dwells > 0, initial=0)
    return patterns


def table_patterns(
    rng: np.random.Generator, own: list[np.ndarray], cycles: list[np.ndarray]
) -> np.ndarray:
    """Repeat each of the `own` cycles of intervals, which are added to `cycles`."""
    patterns = new_patterns(rng, len(own), TABLE)
    sizes = np.array([len(cycle) for cycle in own])
    starts, values = np.cumsum(sizes) - sizes, joined(own)
    patterns["cycle_start"], patterns["period_pulses"] = sum(map(len, cycles)) + starts, sizes
    mean = np.add.reduceat(values, starts) / sizes
    patterns["mean_pri_us"] = patterns["base_pri_us"] = mean
    squares = (values - np.repeat(mean, sizes)) ** 2
    patterns["std_pri_us"] = np.sqrt(np.add.reduceat(squares, starts) / sizes)
    patterns["min_pri_us"] = np.minimum.reduceat(values, starts)
    patterns["max_pri_us"] = np.maximum.reduceat(values, starts)
    cycles.append(values)
    return patterns


def joined(cycles: list[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0), *cycles])
