"""How far a recording lies from a known emitter, in standard deviations.

An emitter's recordings give each feature's usual value, and how much it drifts from one recording
to the next. Nothing is trained, so enrolling one emitter never changes the distance to another.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from prisim.emitters.signature import Signature

THRESHOLD = 4.0
"""Past this distance from every emitter, a recording is unknown."""

FEATURES = ("rf", "pw", "clock", "lambda", "centres", "width", "widths")
"""`clock` and `width` are what all levels have in common; `centres` and `widths`, the rest."""

# The relative drift that is expected between recordings, until an emitter's own show otherwise.
EXPECTED_DRIFT = {"rf": 3e-4, "pw": 0.01, "clock": 2e-6, "lambda": 1e-5, "width": 0.02}
EXPECTATION_RECORDINGS = 2  # the weight of that expectation
# Degrees of freedom of Student's t: real errors have heavier tails than a Gaussian.
TAIL_FREEDOM = 6
LEVEL_TAIL_FREEDOM = 12
MOST_FREEDOM = 50
# Two levels are the same one within this many widths, or this share of the PRI.
SAME_LEVEL_WIDTHS = 3
SAME_LEVEL_SHARE = 1e-3
# Of two sets of levels of one type, this much of one lies within the other.
NESTED_SHARE = 0.85

Deviations = dict[str, float]


class Match(NamedTuple):
    name: str
    distance: float
    """Infinite for an emitter of another type: one with other levels."""
    deviations: Deviations


def distance(deviations: Deviations, features: Iterable[str] = FEATURES) -> float:
    return math.hypot(*(deviations.get(name, 0) for name in features)) if deviations else math.inf


class KnownEmitters:
    def __init__(self, signatures: Mapping[str, Sequence[Signature]]) -> None:
        self.modes = {name: modes_of(own) for name, own in signatures.items()}

    def rank(self, signature: Signature) -> list[Match]:
        """Every emitter, nearest first."""
        seen = _Observed.of(signature)
        matches = []
        for name, modes in self.modes.items():
            deviations = min((mode.deviations(seen) for mode in modes), key=distance)
            matches.append(Match(name, distance(deviations), deviations))
        return sorted(matches, key=lambda match: (match.distance, match.name))


class _Observed(NamedTuple):
    """A signature as arrays. Row 0 is of the levels' centres and row 1 of their widths."""

    signature: Signature
    logs: np.ndarray
    variances: np.ndarray

    @classmethod
    def of(cls, signature: Signature) -> "_Observed":
        levels = signature.levels
        values = np.array([levels.centre_us, levels.width_us])
        errors = np.array([levels.centre_error_us, levels.width_error_us])
        return cls(signature, np.log(values), (errors / values) ** 2)


class _LevelSet:
    """The levels that the recordings of one mode have shown, and how many showed each."""

    def __init__(self, first: _Observed) -> None:
        self.has_levels = first.signature.has_levels
        self.members = [first]
        self.logs = first.logs
        self.sightings = np.ones(first.logs.shape[1])

    def pair(self, seen: _Observed) -> tuple[np.ndarray, np.ndarray]:
        """The positions, here and in `seen`, of levels that are each other's nearest and close."""
        ours, theirs = _nearest(self.logs[0], seen.logs[0]), _nearest(seen.logs[0], self.logs[0])
        widths = np.exp(np.maximum(self.logs[1, ours], seen.logs[1]) - seen.logs[0])
        reach = np.maximum(SAME_LEVEL_WIDTHS * widths, SAME_LEVEL_SHARE)
        close = np.abs(self.logs[0, ours] - seen.logs[0]) <= reach
        paired = np.flatnonzero(close & (theirs[ours] == np.arange(len(ours))))
        return ours[paired], paired

    def same_type(self, seen: _Observed, ours: np.ndarray) -> bool:
        """Either side may have missed levels, but they may not both have levels of their own."""
        # A band can only be a single level, near the limit of its width.
        sizes = len(self.sightings), seen.logs.shape[1]
        if self.has_levels != seen.signature.has_levels and max(sizes) > 1:
            return False
        shares = self.sightings[ours].sum() / self.sightings.sum(), len(ours) / sizes[1]
        return min(shares) > 0.5 and max(shares) >= NESTED_SHARE

    def admit(self, seen: _Observed) -> bool:
        ours, theirs = self.pair(seen)
        if not self.same_type(seen, ours):
            return False
        self.members.append(seen)
        self.sightings[ours] += 1
        new = np.delete(seen.logs, theirs, axis=1)
        logs = np.hstack([self.logs, new])
        order = np.argsort(logs[0])
        self.logs = logs[:, order]
        self.sightings = np.r_[self.sightings, np.ones(new.shape[1])][order]
        return True


def _nearest(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted((ordered[1:] + ordered[:-1]) / 2, values)


class _Drifting:
    """A value that is measured with some error, and also drifts between recordings."""

    def __init__(self, values: np.ndarray, variances: np.ndarray, expected_drift: float) -> None:
        repeats = len(values) - 1
        excess = max(0.0, values.var(ddof=1) - variances.mean()) if repeats else 0.0
        expected = EXPECTATION_RECORDINGS * max(expected_drift, 1e-12) ** 2
        self.drift_variance = (expected + repeats * excess) / (EXPECTATION_RECORDINGS + repeats)
        weights = 1 / (variances + self.drift_variance)
        self.mean = float(np.average(values, weights=weights))
        self.variance = float(self.drift_variance + 1 / weights.sum())
        self.count = len(values)

    def deviation(self, value: float, variance: float) -> float:
        """Student's t, as the Gaussian deviation that is about as rare."""
        total = self.variance + variance
        # Welch and Satterthwaite: the errors of measurement are better known than the drift.
        drift_share = self.drift_variance * (1 + 1 / self.count) / total
        freedom = 1 / (drift_share**2 / (TAIL_FREEDOM + self.count - 1) + 1 / MOST_FREEDOM)
        return math.sqrt((freedom - 0.5) * math.log1p((value - self.mean) ** 2 / total / freedom))


class _Profile:
    """A logarithm for each level: a shift that a recording's levels share, and a fixed pattern."""

    def __init__(self, logs: np.ndarray, variances: np.ndarray, expected_drift: float) -> None:
        """Both arrays are recordings × levels. A level that was missed has infinite variance."""
        self.wander = 0.0
        shifts = np.zeros((len(logs), 1))
        for _ in range(4):
            weights = 1 / (variances + self.wander)
            self.pattern = np.average(logs - shifts, axis=0, weights=weights)
            shifts = np.average(logs - self.pattern, axis=1, weights=weights, keepdims=True)
            # Levels that move more than their errors explain wander; later ones may as well.
            freedom = np.count_nonzero(weights) - sum(logs.shape) + 1
            excess = np.sum(weights * (logs - shifts - self.pattern) ** 2) - freedom
            if freedom > 0:
                self.wander = max(0.0, self.wander + excess / weights.sum())
        self.pattern_variances = 1 / weights.sum(axis=0)
        self.shift = _Drifting(shifts[:, 0], 1 / weights.sum(axis=1), expected_drift)

    def deviations(
        self, levels: np.ndarray, logs: np.ndarray, variances: np.ndarray
    ) -> tuple[float, float]:
        """Of the shift, and of the pattern that is left."""
        weights = 1 / (variances + self.wander + self.pattern_variances[levels])
        offsets = logs - self.pattern[levels]
        shift = float(weights @ offsets / weights.sum())
        common = self.shift.deviation(shift, 1 / float(np.sum(1 / (variances + self.wander))))
        freedom = len(levels) - 1
        if not freedom:
            return common, 0.0
        squares = weights * (offsets - shift) ** 2
        chi_squared = LEVEL_TAIL_FREEDOM * np.log1p(squares / LEVEL_TAIL_FREEDOM).sum()
        # Wilson and Hilferty: the cube root of χ² is nearly Gaussian.
        spread = 2 / (9 * freedom)
        gaussian = ((chi_squared / freedom) ** (1 / 3) - 1 + spread) / math.sqrt(spread)
        return common, max(0.0, float(gaussian))


class Mode:
    """Those recordings of one emitter that show the same levels."""

    def __init__(self, levels: _LevelSet) -> None:
        self.levels = levels
        self.signatures = [seen.signature for seen in levels.members]
        logs = np.zeros((2, len(levels.members), len(levels.sightings)))
        variances = np.full_like(logs, np.inf)
        for row, seen in enumerate(levels.members):
            ours, theirs = levels.pair(seen)
            logs[:, row, ours] = seen.logs[:, theirs]
            variances[:, row, ours] = seen.variances[:, theirs]
        self.centres = _Profile(logs[0], variances[0], EXPECTED_DRIFT["clock"])
        self.widths = _Profile(logs[1], variances[1], EXPECTED_DRIFT["width"])
        self.level_count = self.signatures[0].level_count
        self.values = {}
        for name in ("rf", "pw", "lambda"):
            known = [each for each in (self._measured(s, name) for s in self.signatures) if each]
            if known:
                values, errors = np.array(known).T
                drift = EXPECTED_DRIFT[name] * abs(values.mean())
                self.values[name] = _Drifting(values, errors**2, drift)

    def _measured(self, signature: Signature, name: str) -> tuple[float, float] | None:
        # A missed level can change λ altogether.
        whole = signature.level_count == self.level_count
        lambda_us = signature.lambda_us if whole else None
        return {"rf": signature.rf_mhz, "pw": signature.pw_us, "lambda": lambda_us}[name]

    def deviations(self, seen: _Observed) -> Deviations:
        """In σ, for each feature that both sides have. Empty for a recording of another type."""
        ours, theirs = self.levels.pair(seen)
        if not self.levels.same_type(seen, ours):
            return {}
        found = {}
        for name, usual in self.values.items():
            if measured := self._measured(seen.signature, name):
                found[name] = usual.deviation(measured[0], measured[1] ** 2)
        logs, variances = seen.logs[:, theirs], seen.variances[:, theirs]
        found["clock"], found["centres"] = self.centres.deviations(ours, logs[0], variances[0])
        found["width"], found["widths"] = self.widths.deviations(ours, logs[1], variances[1])
        return found


def modes_of(signatures: Sequence[Signature]) -> list[Mode]:
    """The order of the signatures does not matter."""
    sets: list[_LevelSet] = []
    for signature in sorted(signatures, key=lambda each: (-each.level_count, each.digest)):
        seen = _Observed.of(signature)
        if not any(levels.admit(seen) for levels in sets):
            sets.append(_LevelSet(seen))
    return [Mode(levels) for levels in sets]
