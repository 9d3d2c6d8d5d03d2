"""What one recording says about its emitter: each value with its standard error."""

import hashlib
import math
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from prisim.emitters.identification.pri_levels import (
    IQR_SIGMAS,
    NO_LEVEL,
    find_levels,
    rounding_step,
)
from prisim.errors import InputError
from prisim.spec import Spec

LEAST_INTERVALS = 32
EXTREME = 1e30  # leaves room for fourth powers
# Lost and spurious pulses move the quartiles of a train without levels by about this much of σ.
BAND_ERROR = 0.1
# No real bound on the noise is sharper than this share of it.
EDGE_SOFTNESS = 0.01
# A level's width starts from that of all levels, with the weight of this many intervals.
POOLED_INTERVALS = 10


class Measured(NamedTuple):
    value: float
    error: Annotated[float, Field(ge=0)]


class Levels(Spec):
    """One entry for each level, from the shortest. A width is a standard deviation."""

    count: tuple[PositiveInt, ...] = Field(min_length=1)
    centre_us: tuple[PositiveFloat, ...]
    centre_error_us: tuple[PositiveFloat, ...]
    width_us: tuple[PositiveFloat, ...]
    width_error_us: tuple[PositiveFloat, ...]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({len(column) for _, column in self}) > 1:
            raise ValueError("the lists must be equally long")
        return self


class Signature(Spec):
    digest: str
    """Of the pulses, so that a recording is recognised under any file name."""
    intervals: PositiveInt
    has_levels: bool
    """If not, as under jitter, `levels` holds one band: the median and spread of all intervals."""
    levels: Levels
    rf_mhz: Measured | None
    pw_us: Measured | None
    lambda_us: Measured | None
    """The height at which single linkage first merges two levels. It takes two to have one."""
    safe_area_us: tuple[float, float] | None

    @property
    def level_count(self) -> int:
        return len(self.levels.count) * self.has_levels

    @property
    def outliers(self) -> int:
        """The intervals that lie on no level."""
        return self.intervals - sum(self.levels.count)


def label_intervals(toa_us: np.ndarray, time_step_us: float = 0) -> tuple[np.ndarray, float]:
    """The level of each interval between ascending times, and the step they are rounded to."""
    pri_us = np.diff(toa_us)
    positive = pri_us[pri_us > 0]
    if len(positive) < LEAST_INTERVALS:
        raise InputError(
            f"a signature takes at least {LEAST_INTERVALS} intervals, and it has {len(positive)}."
        )
    step_us = max(rounding_step(positive), time_step_us)
    return find_levels(pri_us, step_us), step_us


def signature_of(
    toa_us: np.ndarray,
    rf_mhz: np.ndarray | None = None,
    pw_us: np.ndarray | None = None,
    time_step_us: float = 0,
) -> Signature:
    """The signature of one emitter's pulses, in time order."""
    pri_us = np.diff(toa_us)
    values = np.concatenate([column for column in (pri_us, rf_mhz, pw_us) if column is not None])
    if np.any((np.abs(values) > EXTREME) | ((values != 0) & (np.abs(values) < 1 / EXTREME))):
        raise InputError(f"it has values beyond {EXTREME:g} or {1 / EXTREME:g}. Check its units.")
    labels, step_us = label_intervals(toa_us, time_step_us)
    on_level = labels != NO_LEVEL
    has_levels = bool(on_level.any())
    lambda_us = safe_area_us = None
    if has_levels:
        ordered, counts = np.sort(pri_us[on_level]), np.bincount(labels[on_level])
        levels = _levels(ordered, counts, step_us)
        if len(counts) > 1:
            lambda_us, safe_area_us = _safe_area(ordered, counts, step_us)
    else:
        levels = _band(pri_us[pri_us > 0], step_us)
    # A pulse at either end of a level's interval is surely the emitter's own.
    genuine = np.convolve(on_level, [True, True]) if has_levels else slice(None)
    return Signature(
        # As float32, which a change of unit or of file format leaves the same.
        digest=hashlib.sha256(values.astype("<f4").tobytes()).hexdigest()[:32],
        intervals=len(pri_us),
        has_levels=has_levels,
        levels=levels,
        rf_mhz=None if rf_mhz is None else _mean(rf_mhz[genuine]),
        pw_us=None if pw_us is None else _mean(pw_us[genuine]),
        lambda_us=lambda_us,
        safe_area_us=safe_area_us,
    )


class _Estimates(NamedTuple):
    centre: np.ndarray
    centre_variance: np.ndarray
    width: np.ndarray
    width_variance: np.ndarray


def _levels(ordered: np.ndarray, counts: np.ndarray, step_us: float) -> Levels:
    found = _from_extremes(ordered, counts, step_us) or _from_moments(ordered, counts, step_us)
    return Levels(
        count=counts.tolist(),
        centre_us=found.centre.tolist(),
        centre_error_us=np.sqrt(found.centre_variance).tolist(),
        width_us=found.width.tolist(),
        # Rounding widens a level by an amount that depends on where it lies between two ticks.
        width_error_us=np.sqrt(
            found.width_variance + (step_us**2 / 12 / found.width) ** 2
        ).tolist(),
    )


def _scatter(ordered: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each level's mean, and its sum of squares about that."""
    starts = np.cumsum(counts) - counts
    means = np.add.reduceat(ordered, starts) / counts
    return means, np.add.reduceat((ordered - np.repeat(means, counts)) ** 2, starts)


def _from_moments(ordered: np.ndarray, counts: np.ndarray, step_us: float) -> _Estimates:
    means, squares = _scatter(ordered, counts)
    freedom = counts - 1
    squares = np.maximum(squares, freedom * step_us**2 / 12)
    pooled = squares.sum() / freedom.sum()
    steady = (squares + POOLED_INTERVALS * pooled) / (freedom + POOLED_INTERVALS)
    # Widths are compared as logarithms, which few intervals would bias low.
    widths = np.sqrt(squares / freedom) * np.exp(0.5 / freedom)
    # With less noise than a tick, a stagger's rounding errors repeat and do not average out.
    bias = step_us**2 / 12 * (len(counts) > 1 and pooled <= step_us**2 / 4)
    return _Estimates(means, steady / counts + bias, widths, widths**2 / (2 * freedom))


def _from_extremes(ordered: np.ndarray, counts: np.ndarray, step_us: float) -> _Estimates | None:
    """If the noise is uniform within one bound, a level's extremes tell far more than its mean.

    The centre then lies within ±(bound − half the range) of their midpoint, and anywhere there.
    """
    ends = np.cumsum(counts)
    low, high = ordered[ends - counts], ordered[ends - 1]
    centres, halves = (low + high) / 2, (high - low) / 2
    bounds = halves * (counts + 1) / (counts - 1)
    variances = 2 / ((counts - 1.0) * (counts + 2))  # of each bound, relative to its square
    bound = np.average(bounds, weights=1 / variances)
    if np.median(counts) < 8 or bound < 4 * step_us or bounds.min() <= 0:
        return None
    doubt = bound * math.sqrt(1 / np.sum(1 / variances) + EDGE_SOFTNESS**2)
    squares = (ordered - np.repeat(centres, counts)) ** 2
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2
    filled = math.sqrt(3 * _scatter(ordered, counts)[1].sum() / (counts - 1).sum()) / bound
    # Uniform noise has a kurtosis of 1.8 ± 1.15/√n, and a σ of (1 ± 0.45/√n) bound/√3.
    unlike = max(abs(kurtosis - 1.8) / 1.15, abs(filled - 1) / 0.45) * math.sqrt(len(ordered))
    if unlike > 4.5 or halves.max() > bound + 3 * doubt + step_us:
        return None
    slack = max(bound, halves.max()) - halves
    centre_variances = slack**2 / 3 + doubt**2 + step_us**2 / 6
    widths = bounds / math.sqrt(3)
    return _Estimates(centres, centre_variances, widths, widths**2 * (variances + EDGE_SOFTNESS**2))


def _band(pri_us: np.ndarray, step_us: float) -> Levels:
    low, centre, high = np.quantile(pri_us, [0.25, 0.5, 0.75])
    width = max((high - low) / IQR_SIGMAS, step_us)
    error = width * math.sqrt(BAND_ERROR**2 + 1.5 / len(pri_us))
    return Levels(
        count=(len(pri_us),),
        centre_us=(centre,),
        centre_error_us=(error,),
        width_us=(width,),
        width_error_us=(error,),
    )


def _safe_area(
    ordered: np.ndarray, counts: np.ndarray, step_us: float
) -> tuple[Measured, tuple[float, float]]:
    """On a line, single linkage merges at the gaps between neighbours."""
    gaps, between = np.diff(ordered), np.cumsum(counts)[:-1] - 1
    lambda_us = float(gaps[between].min())
    # λ joins two extremes, and each is as uncertain as the gap to its neighbour is wide.
    error = math.sqrt(2) * np.mean([gaps[between - 1], gaps[between + 1]]) + step_us
    return Measured(lambda_us, error), (float(np.delete(gaps, between).max()), lambda_us)


def _mean(values: np.ndarray) -> Measured:
    """Without wild values, but with every channel of an emitter that hops."""
    low, high = np.quantile(values, [0.1, 0.9])
    usual = values[(values >= 2 * low - high) & (values <= 2 * high - low)]
    return Measured(usual.mean(), usual.std() / math.sqrt(len(usual)))
