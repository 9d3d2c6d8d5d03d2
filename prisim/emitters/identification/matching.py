"""How far a recording lies from a known emitter, in standard deviations.

An emitter's recordings give each feature's usual value, and how much it drifts from one recording
to the next. Nothing is trained, so enrolling one emitter never changes the distance to another.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np

from prisim.emitters.identification.pri_levels import nearest
from prisim.emitters.identification.signature import Signature

THRESHOLD = 4.2
"""Past this distance from every emitter, a recording is unknown."""

FEATURES = ("rf", "pw", "clock", "lambda", "levels", "centres", "width", "widths")
"""`clock` and `width` are what all levels have in common; `centres` and `widths`, the rest.
`levels` grows with the share of levels that only one side has."""

# Copies differ most surely in the pattern of their centres.
WEIGHTS = dict.fromkeys(FEATURES, 1.0) | {"centres": 1.4}
# The relative drift that is expected between recordings, until an emitter's own show otherwise.
EXPECTED_DRIFT = {"rf": 3e-4, "pw": 0.01, "clock": 2e-6, "lambda": 1e-5, "width": 0.015}
EXPECTATION_RECORDINGS = 2  # the weight of that expectation
# Degrees of freedom of Student's t: real errors have heavier tails than a Gaussian.
TAIL_FREEDOM = 6
LEVEL_TAIL_FREEDOM = 12
MOST_FREEDOM = 50
LAMBDA_FREEDOM = 2  # a single stray interval can move it
# Two levels are the same one within this many widths, or this share of the PRI.
SAME_LEVEL_WIDTHS = 3
SAME_LEVEL_SHARE = 1e-3
# Of two sets of levels of one type, this much of one lies within the other.
NESTED_SHARE = 0.85
SIGMAS_PER_MISSED_SHARE = 13  # one level in three is another type
MOST_MISSED_IN_A_MODE = 0.25

Deviations = dict[str, float]


class Match(NamedTuple):
    name: str
    distance: float
    """Infinite for an emitter of another type: one with other levels."""
    deviations: Deviations


def distance(deviations: Deviations, features: Iterable[str] = FEATURES) -> float:
    weighted = (WEIGHTS[name] * deviations.get(name, 0) for name in features)
    return math.hypot(*weighted) if deviations else math.inf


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
        self.members = [(first, np.arange(first.logs.shape[1]))]
        """Each recording, and the position here of each of its levels."""
        self.logs = first.logs
        self.sightings = np.ones(first.logs.shape[1])

    def pair(self, seen: _Observed) -> tuple[np.ndarray, np.ndarray]:
        """The positions, here and in `seen`, of levels that are each other's nearest and close."""
        ours, theirs = nearest(self.logs[0], seen.logs[0]), nearest(seen.logs[0], self.logs[0])
        widths = np.exp(np.maximum(self.logs[1, ours], seen.logs[1]) - seen.logs[0])
        reach = np.maximum(SAME_LEVEL_WIDTHS * widths, SAME_LEVEL_SHARE)
        close = np.abs(self.logs[0, ours] - seen.logs[0]) <= reach
        paired = np.flatnonzero(close & (theirs[ours] == np.arange(len(ours))))
        return ours[paired], paired

    def missed_share(self, seen: _Observed, ours: np.ndarray) -> float | None:
        """None for another type: one side may have missed levels, but not both, nor half."""
        # A band can only be a single level, near the limit of its width.
        sizes = len(self.sightings), seen.logs.shape[1]
        if self.has_levels != seen.signature.has_levels and max(sizes) > 1:
            return None
        shares = self.sightings[ours].sum() / self.sightings.sum(), len(ours) / sizes[1]
        return 1 - float(min(shares)) if min(shares) > 0.5 and max(shares) >= NESTED_SHARE else None

    def admit(self, seen: _Observed) -> bool:
        ours, theirs = self.pair(seen)
        missed = self.missed_share(seen, ours)
        if missed is None or missed > MOST_MISSED_IN_A_MODE:
            return False
        positions = np.full(seen.logs.shape[1], -1)
        positions[theirs] = ours
        new = np.flatnonzero(positions < 0)
        positions[new] = len(self.sightings) + np.arange(len(new))
        self.members.append((seen, positions))
        self.sightings = np.r_[self.sightings, np.zeros(len(new))]
        self.sightings[positions] += 1
        if len(new):
            logs = np.hstack([self.logs, seen.logs[:, new]])
            order = np.argsort(logs[0])
            self.logs, self.sightings, moved = (
                logs[:, order],
                self.sightings[order],
                np.argsort(order),
            )
            self.members = [(member, moved[before]) for member, before in self.members]
        return True


class _Drifting:
    """A value that is measured with some error, and also drifts between recordings."""

    def __init__(self, values: np.ndarray, variances: np.ndarray, expected_drift: float) -> None:
        repeats = len(values) - 1
        excess = max(0.0, values.var(ddof=1) - variances.mean()) if repeats else 0.0
        expected = EXPECTATION_RECORDINGS * max(expected_drift, 1e-12) ** 2
        blend = (expected + repeats * excess) / (EXPECTATION_RECORDINGS + repeats)
        # A few recordings that agree may do so by luck, but a drift that was seen is real.
        self.drift_variance = max(blend, excess)
        weights = 1 / (variances + self.drift_variance)
        self.mean = float(np.average(values, weights=weights))
        self.variance = float(self.drift_variance + 1 / weights.sum())
        self.count = len(values)

    def deviation(self, value: float, variance: float, most_freedom: float = MOST_FREEDOM) -> float:
        """Student's t, as the Gaussian deviation that is about as rare."""
        total = self.variance + variance
        # Welch and Satterthwaite: the errors of measurement are better known than the drift.
        drift_share = self.drift_variance * (1 + 1 / self.count) / total
        freedom = 1 / (drift_share**2 / (TAIL_FREEDOM + self.count - 1) + 1 / most_freedom)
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
        self.signatures = [seen.signature for seen, _ in levels.members]
        logs = np.zeros((2, len(levels.members), len(levels.sightings)))
        variances = np.full_like(logs, np.inf)
        for row, (seen, positions) in enumerate(levels.members):
            logs[:, row, positions], variances[:, row, positions] = seen.logs, seen.variances
        self.centres = _Profile(logs[0], variances[0], EXPECTED_DRIFT["clock"])
        self.widths = _Profile(logs[1], variances[1], EXPECTED_DRIFT["width"])
        self.usual_levels = median_high(each.level_count for each in self.signatures)
        self.usual_intervals = median_high(sum(each.levels.count) for each in self.signatures)
        self.values = {}
        for name in ("rf", "pw", "lambda"):
            known = [each for each in (self._measured(s, name) for s in self.signatures) if each]
            if known:
                values, errors = np.array(known).T
                drift = EXPECTED_DRIFT[name] * abs(values.mean())
                self.values[name] = _Drifting(values, errors**2, drift)

    def _measured(self, signature: Signature, name: str) -> tuple[float, float] | None:
        # A missed level can change λ altogether, and more intervals bring extremes closer.
        alike = 0.5 < sum(signature.levels.count) / self.usual_intervals < 2
        whole = signature.level_count == self.usual_levels
        lambda_us = signature.lambda_us if alike and whole else None
        return {"rf": signature.rf_mhz, "pw": signature.pw_us, "lambda": lambda_us}[name]

    def deviations(self, seen: _Observed) -> Deviations:
        """In σ, for each feature that both sides have. Empty for a recording of another type."""
        ours, theirs = self.levels.pair(seen)
        if (missed := self.levels.missed_share(seen, ours)) is None:
            return {}
        found = {"levels": SIGMAS_PER_MISSED_SHARE * missed}
        for name, usual in self.values.items():
            if measured := self._measured(seen.signature, name):
                freedom = LAMBDA_FREEDOM if name == "lambda" else MOST_FREEDOM
                found[name] = usual.deviation(measured[0], measured[1] ** 2, freedom)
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
