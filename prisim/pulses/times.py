"""Arrival times without loss of precision, and how much precision their file gave them."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import polars as pl

# The finest patterns that are told apart vary by about this share of the PRI.
FINEST_VARIATION = 1e-3
# A pattern that spreads over this many steps of the times shows through their rounding.
CLEAR_STEPS = 10
# Later than a day, times count from some epoch, and float64 starts to round their fractions.
LATEST_START_US = 1e11
SAMPLE_PULSES = 200
# An interval further than this share from the median comes of a lost or a spurious pulse.
PATTERN_REACH = 0.4


def is_too_coarse(pri_us: np.ndarray, time_step_us: float) -> bool:
    """Whether rounding the times to this step may have hidden or forged one emitter's pattern."""
    positive = pri_us[pri_us > 0] if time_step_us else pri_us[:0]
    if not len(positive) or time_step_us <= 2 * FINEST_VARIATION * positive.min():
        return False
    usual = np.quantile(positive, 0.5, method="lower")
    if time_step_us <= 2 * FINEST_VARIATION * usual:
        return False
    pattern = positive[np.abs(positive - usual) < PATTERN_REACH * usual]
    low, high = np.quantile(pattern, [0.25, 0.75])
    return bool(high - low < CLEAR_STEPS * time_step_us)


def scale(values: pl.Series, factor: Fraction) -> pl.Series:
    if factor == 1:
        return values.cast(pl.Float64)
    # Dividing by 1,000 rounds once, and multiplying by 0.001 twice. Polars would do the latter.
    if factor.numerator == 1:
        plain = values if values.dtype.is_integer() else values.cast(pl.Float64)
        return pl.Series(plain.to_numpy() / float(factor.denominator))
    return values.cast(pl.Float64) * float(factor)


def _widen(times: pl.Series) -> pl.Series:
    """In a type whose differences are exact."""
    if times.dtype.is_float():
        return times.cast(pl.Float64)
    return times.cast(pl.Int64) if times.dtype.is_signed_integer() else times


def convert_arrival_times(times: pl.Series, factor: Fraction) -> tuple[pl.Series, bool]:
    """Sorted times in µs, and whether they were so late that they now count from the first."""
    from_first = abs(float(times[0])) * factor > LATEST_START_US
    return scale(_widen(times) - _widen(times[:1]) if from_first else times, factor), from_first


def subtract_neighbours(times: pl.Series, factor: Fraction) -> np.ndarray:
    """In µs. Subtracted in the file's own type, since float64 cannot hold every large time."""
    wide = _widen(times)
    return scale(wide[1:] - wide[:-1], factor).to_numpy(writable=True)


def find_float_steps_us(times: pl.Series, factor: Fraction, ends: np.ndarray) -> np.ndarray:
    """For each recording of sorted times, the step between the floats that hold or held them."""
    width = _find_float_type(times)
    if width is None:
        return np.zeros(len(ends))
    edges = np.clip([np.append(0, ends[:-1]), ends - 1], 0, len(times) - 1)
    largest = times.gather(edges.ravel()).cast(pl.Float64).abs().to_numpy().reshape(2, -1).max(0)
    return np.spacing(largest.astype(width)).astype(np.float64) * float(factor)


def _find_float_type(times: pl.Series) -> type[np.floating] | None:
    if times.dtype == pl.Float32:
        return np.float32
    if times.dtype.is_integer():
        return None
    latest = [Decimal(str(time)) for time in times.tail(SAMPLE_PULSES)]
    if _were_rounded(latest, np.float32):
        return np.float32
    return np.float64 if times.dtype.is_float() or _were_rounded(latest, np.float64) else None


def _were_rounded(times: list[Decimal], width: type[np.floating]) -> bool:
    """Whether they passed through floats of this width before they were saved as text or wider."""
    with np.errstate(over="ignore", invalid="ignore"):
        floats = np.array(times, np.float64).astype(width)
        step = float(np.spacing(np.abs(floats).max()))
    if not np.isfinite(step) or len(set(floats)) < len(set(times)):
        return False
    # Written with all their digits, or with the fewest that tell them apart.
    fit = all(
        abs(time - Decimal(float(held))) < step / 100 or time == Decimal(str(held))
        for time, held in zip(times, floats, strict=True)
    )
    # Round numbers fit too, but their intervals do not flicker by a step.
    flicker = np.abs(np.diff(np.array(times), 2).astype(np.float64))
    return fit and bool(np.any((flicker > 0) & (flicker <= 2 * step)))
