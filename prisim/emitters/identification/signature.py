"""What one recording says about its emitter: each value with its standard error."""

import hashlib
import math
from typing import Annotated, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from prisim.emitters.identification.level_fits import fit_band, fit_levels
from prisim.emitters.identification.pri_levels import NO_LEVEL, estimate_step_us, find_levels
from prisim.errors import InputError
from prisim.spec import Spec

LEAST_INTERVALS = 32  # fewer hardly show a level's width
EXTREME = 1e30  # leaves room for fourth powers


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
    """A hash of the pulses, so that a recording is recognised under any file name."""
    intervals: PositiveInt
    has_levels: bool
    """If not, as under jitter, `levels` holds one band: the median and spread of all intervals."""
    levels: Levels
    rf_mhz: Measured | None
    pw_us: Measured | None
    lambda_us: Measured | None
    """The height at which single linkage first merges two levels. None with fewer than two."""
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
    positive_us = pri_us[pri_us > 0]
    if (count := len(positive_us)) < LEAST_INTERVALS:
        raise InputError(
            f"a signature takes at least {LEAST_INTERVALS} intervals, and it has {count}."
        )
    step_us = max(estimate_step_us(positive_us), time_step_us)
    return find_levels(pri_us, step_us), step_us


def measure_signature(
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
    genuine: np.ndarray | slice = slice(None)
    if has_levels:
        sorted_us, counts = np.sort(pri_us[on_level]), np.bincount(labels[on_level])
        fit = fit_levels(sorted_us, counts, step_us)
        if len(counts) > 1:
            lambda_us, safe_area_us = _measure_safe_area(sorted_us, counts, step_us)
        # A pulse at either end of a level's interval is surely the emitter's own.
        genuine = np.convolve(on_level, [True, True])
    else:
        fit, counts = fit_band(pri_us[pri_us > 0], step_us), np.array([np.sum(pri_us > 0)])
    return Signature(
        # Rounding to float32 hides the last bits, which a change of unit or format may alter.
        digest=hashlib.sha256(values.astype("<f4").tobytes()).hexdigest()[:32],
        intervals=len(pri_us),
        has_levels=has_levels,
        levels=Levels(
            count=counts.tolist(),
            centre_us=fit.centre_us.tolist(),
            centre_error_us=np.sqrt(fit.centre_variance).tolist(),
            width_us=fit.width_us.tolist(),
            width_error_us=np.sqrt(fit.width_variance).tolist(),
        ),
        rf_mhz=None if rf_mhz is None else _measure_mean(rf_mhz[genuine]),
        pw_us=None if pw_us is None else _measure_mean(pw_us[genuine]),
        lambda_us=lambda_us,
        safe_area_us=safe_area_us,
    )


def _measure_safe_area(
    sorted_us: np.ndarray, counts: np.ndarray, step_us: float
) -> tuple[Measured, tuple[float, float]]:
    """λ and the safe area. On a line, single linkage merges at the gaps between neighbours."""
    gaps_us, between = np.diff(sorted_us), np.cumsum(counts)[:-1] - 1
    lambda_us = float(gaps_us[between].min())
    # λ joins two extremes, and each is as uncertain as the gap to its neighbour is wide.
    error_us = math.sqrt(2) * np.mean([gaps_us[between - 1], gaps_us[between + 1]]) + step_us
    return Measured(lambda_us, error_us), (float(np.delete(gaps_us, between).max()), lambda_us)


def _measure_mean(values: np.ndarray) -> Measured:
    """The mean inside Tukey-style fences, set on the deciles to keep a hopper's outer channels."""
    low, high = np.quantile(values, [0.1, 0.9])
    usual = values[(values >= 2 * low - high) & (values <= 2 * high - low)]
    return Measured(usual.mean(), usual.std() / math.sqrt(len(usual)))
