"""Random-effects models of how a feature varies among one emitter's recordings.

Each scores a new recording by a z-score: the Gaussian deviation that is equally improbable.
"""

import math
import sys

import numpy as np
import scipy  # This loads scipy.special at first use, so commands that score nothing start sooner.

PRIOR_RECORDINGS = 2  # the weight of the expected drift against an emitter's own recordings
LEAST_DRIFT = 1e-12  # keeps the weights finite
# Degrees of freedom of Student's t, for the drift, a measurement's error, and one level's residual.
# Real errors have heavy tails. Fewer degrees forgive more outliers, and accept more strangers.
DRIFT_DOF, ERROR_DOF, LEVEL_DOF = 6, 50, 12
FIT_ROUNDS = 4  # fixed, which bounds the time that a large library takes to load
LEAST_TAIL = sys.float_info.min  # a smaller probability underflows; this one is 37.5σ


class DriftingValue:
    """value = mean + drift + error, where each recording's error has a known variance.

    The drift's variance is Hedges's moment estimate, shrunk up towards `expected_drift`².
    """

    def __init__(self, values: np.ndarray, variances: np.ndarray, expected_drift: float) -> None:
        dof = len(values) - 1
        observed = max(0.0, values.var(ddof=1) - variances.mean()) if dof else 0.0
        prior = PRIOR_RECORDINGS * max(expected_drift, LEAST_DRIFT) ** 2
        # A few recordings that agree may do so by luck, but a drift that was seen is real.
        drift_variance = max((prior + dof * observed) / (PRIOR_RECORDINGS + dof), observed)
        weights = 1 / (variances + drift_variance)
        self.mean = float(np.average(values, weights=weights))
        self.variance = float(drift_variance + 1 / weights.sum())
        self.drift_part = float(drift_variance * (1 + 1 / len(values)))
        self.drift_dof = DRIFT_DOF + dof

    def score(self, value: float, variance: float, error_dof: float = ERROR_DOF) -> float:
        """The z-score of Student's t, with Welch–Satterthwaite degrees of freedom."""
        total = self.variance + variance
        dof = 1 / ((self.drift_part / total) ** 2 / self.drift_dof + 1 / error_dof)
        return convert_student_to_z(abs(value - self.mean) / math.sqrt(total), dof)


class DriftingProfile:
    """log = the recording's shift + the level's pattern + wander + error.

    This two-way model is fitted by alternating weighted least squares, and the variance of the
    wander by moments. Both arrays are (recordings, levels). A missed level has infinite variance.
    """

    def __init__(self, logs: np.ndarray, variances: np.ndarray, expected_drift: float) -> None:
        self.wander_variance = 0.0
        shifts = np.zeros((len(logs), 1))
        for _ in range(FIT_ROUNDS):
            weights = 1 / (variances + self.wander_variance)
            self.pattern = np.average(logs - shifts, axis=0, weights=weights)
            shifts = np.average(logs - self.pattern, axis=1, weights=weights, keepdims=True)
            # Levels that move more than their errors explain may do so in later recordings too.
            dof = np.count_nonzero(weights) - sum(logs.shape) + 1
            excess = np.sum(weights * (logs - shifts - self.pattern) ** 2) - dof
            if dof > 0:
                self.wander_variance = max(0.0, self.wander_variance + excess / weights.sum())
        self.pattern_variances = 1 / weights.sum(axis=0)
        self.shift = DriftingValue(shifts[:, 0], 1 / weights.sum(axis=1), expected_drift)

    def score(
        self, levels: np.ndarray, logs: np.ndarray, variances: np.ndarray
    ) -> tuple[float, float]:
        """The z-scores of a recording's shift, and of the χ² of its residuals from the pattern."""
        variances = variances + self.wander_variance
        weights = 1 / (variances + self.pattern_variances[levels])
        offsets = logs - self.pattern[levels]
        shift = float(weights @ offsets / weights.sum())
        shift_z = self.shift.score(shift, 1 / float((1 / variances).sum()))
        if len(levels) == 1:
            return shift_z, 0.0
        # Student's loss, ν·log(1 + z²/ν), stands for z² so that one wild level cannot decide.
        chi_squared = LEVEL_DOF * np.log1p(weights * (offsets - shift) ** 2 / LEVEL_DOF).sum()
        return shift_z, convert_chi_squared_to_z(float(chi_squared), len(levels) - 1)


def convert_student_to_z(t: float, dof: float) -> float:
    """For t ≥ 0. The result stops at 37.5, which takes a t of about ten million or more."""
    return abs(float(scipy.special.ndtri(max(scipy.special.stdtr(dof, -t), LEAST_TAIL))))


def convert_chi_squared_to_z(chi_squared: float, dof: int) -> float:
    """One-sided: a fit that is better than the median scores 0."""
    special, a, x = scipy.special, dof / 2, chi_squared / 2
    if (tail := special.chdtrc(dof, chi_squared)) > LEAST_TAIL:
        return max(0.0, -float(special.ndtri(tail)))
    # Distant copies must still be ranked, so take the log of xᵃ·e⁻ˣ·U(1, a + 1, x) / Γ(a).
    log_tail = a * math.log(x) - x + math.log(special.hyperu(1, a + 1, x)) - special.gammaln(a)
    return -float(special.ndtri_exp(log_tail))
