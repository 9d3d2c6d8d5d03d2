"""How far a recording lies from a known emitter, in standard deviations.

An emitter's recordings give each feature's usual value, and how much it drifts from one recording
to the next. Nothing is trained, so enrolling one emitter never changes the distance to another.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from statistics import median_high
from typing import NamedTuple

import numpy as np

from prisim.emitters.identification.drift import ERROR_DOF, DriftingProfile, DriftingValue
from prisim.emitters.identification.pri_levels import find_nearest
from prisim.emitters.identification.signature import Measured, Signature

THRESHOLD = 4.2
"""Further from every emitter, a recording is unknown. It trades misses for false matches."""

FEATURES = ("rf", "pw", "clock", "lambda", "levels", "centres", "width", "widths")
"""`clock` and `width` are what all levels have in common; `centres` and `widths`, the rest.
`levels` grows with the share of levels that only one side has."""

# Copies differ most surely in the pattern of their centres.
WEIGHTS = dict.fromkeys(FEATURES, 1.0) | {"centres": 1.4}
# The relative drift that is expected between recordings, until an emitter's own show otherwise.
EXPECTED_DRIFT = {"rf": 3e-4, "pw": 0.01, "clock": 2e-6, "lambda": 1e-5, "width": 0.015}
LAMBDA_DOF = 2  # its error has very heavy tails, since a single stray interval can move it
# Two levels are the same one within this many widths, or this share of the PRI.
SAME_LEVEL_WIDTHS, SAME_LEVEL_SHARE = 3, 1e-3
NESTED_SHARE = 0.85  # of two sets of levels of one type, this much of one lies within the other
SIGMAS_PER_MISSED_SHARE = 13  # so that missing one level in three just exceeds THRESHOLD
MOST_MISSED_IN_A_MODE = 0.25  # a recording that misses more of the levels starts another mode
MOST_LENGTH_RATIO = 2  # for comparing λ, which shrinks as more intervals bring extremes closer

Deviations = dict[str, float]
"""A z-score for each feature that both sides have. Empty for an emitter of another type."""


class Match(NamedTuple):
    name: str
    distance: float
    """Infinite for an emitter of another type: one with other levels."""
    deviations: Deviations


def combine_deviations(deviations: Deviations, features: Iterable[str] = FEATURES) -> float:
    """The distance √Σ(weight·z)²: a weighted Mahalanobis distance of independent features."""
    weighted = (WEIGHTS[name] * deviations.get(name, 0) for name in features)
    return math.hypot(*weighted) if deviations else math.inf


class KnownEmitters:
    def __init__(self, signatures: Mapping[str, Sequence[Signature]]) -> None:
        self.modes = {name: group_modes(own) for name, own in signatures.items()}

    def rank(self, signature: Signature) -> list[Match]:
        """Rank every emitter, nearest first."""
        seen = _Observed(signature)
        matches = []
        for name, modes in self.modes.items():
            deviations = min((mode.score(seen) for mode in modes), key=combine_deviations)
            matches.append(Match(name, combine_deviations(deviations), deviations))
        return sorted(matches, key=lambda match: (match.distance, match.name))


class _Observed:
    """A signature's levels as (2, levels) arrays: the logs of the centres, and of the widths."""

    def __init__(self, signature: Signature) -> None:
        levels = signature.levels
        values_us = np.array([levels.centre_us, levels.width_us])
        errors_us = np.array([levels.centre_error_us, levels.width_error_us])
        self.signature, self.intervals_on_levels = signature, sum(levels.count)
        self.logs, self.variances = np.log(values_us), (errors_us / values_us) ** 2


class _LevelSet:
    """The levels that the recordings of one mode have shown, and how many showed each."""

    def __init__(self, first: _Observed) -> None:
        self.has_levels = first.signature.has_levels
        self.members = [(first, np.arange(first.logs.shape[1]))]
        """Each recording, and the position here of each of its levels."""
        self.logs = first.logs
        self.sightings = np.ones(first.logs.shape[1])

    def pair(self, seen: _Observed) -> tuple[np.ndarray, np.ndarray]:
        """The positions, here and in `seen`, of close levels that are mutual nearest neighbours."""
        ours = find_nearest(self.logs[0], seen.logs[0])
        theirs = find_nearest(seen.logs[0], self.logs[0])
        relative_widths = np.exp(np.maximum(self.logs[1, ours], seen.logs[1]) - seen.logs[0])
        tolerance = np.maximum(SAME_LEVEL_WIDTHS * relative_widths, SAME_LEVEL_SHARE)
        close = np.abs(self.logs[0, ours] - seen.logs[0]) <= tolerance
        paired = np.flatnonzero(close & (theirs[ours] == np.arange(len(ours))))
        return ours[paired], paired

    def measure_missed_share(self, seen: _Observed, ours: np.ndarray) -> float | None:
        """None for another type: where both sides lack many levels, or either lacks half."""
        # A band may match a single level whose width is near the limit, but not several.
        sizes = len(self.sightings), seen.logs.shape[1]
        if self.has_levels != seen.signature.has_levels and max(sizes) > 1:
            return None
        shares = self.sightings[ours].sum() / self.sightings.sum(), len(ours) / sizes[1]
        return 1 - float(min(shares)) if min(shares) > 0.5 and max(shares) >= NESTED_SHARE else None

    def admit(self, seen: _Observed) -> bool:
        """Add the recording if it is of this mode, and say whether it was."""
        ours, theirs = self.pair(seen)
        missed = self.measure_missed_share(seen, ours)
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
            self.logs, self.sightings = logs[:, order], self.sightings[order]
            moved = np.argsort(order)
            self.members = [(member, moved[before]) for member, before in self.members]
        return True


class Mode:
    """Those recordings of one emitter that show the same levels."""

    def __init__(self, levels: _LevelSet) -> None:
        self.levels = levels
        self.signatures = [seen.signature for seen, _ in levels.members]
        logs = np.zeros((2, len(levels.members), len(levels.sightings)))
        variances = np.full_like(logs, np.inf)
        for row, (seen, positions) in enumerate(levels.members):
            logs[:, row, positions], variances[:, row, positions] = seen.logs, seen.variances
        self.centres = DriftingProfile(logs[0], variances[0], EXPECTED_DRIFT["clock"])
        self.widths = DriftingProfile(logs[1], variances[1], EXPECTED_DRIFT["width"])
        self.usual_levels = median_high(each.level_count for each in self.signatures)
        self.usual_intervals = median_high(seen.intervals_on_levels for seen, _ in levels.members)
        scalars = [self._select_scalars(seen) for seen, _ in levels.members]
        self.scalars = {}
        for name in set().union(*scalars):
            values, errors = np.array([each[name] for each in scalars if name in each]).T
            drift = EXPECTED_DRIFT[name] * abs(values.mean())
            self.scalars[name] = DriftingValue(values, errors**2, drift)

    def _select_scalars(self, seen: _Observed) -> dict[str, Measured]:
        """Those of RF, pulse width and λ that the recording has, and that can be compared."""
        signature, length_ratio = seen.signature, seen.intervals_on_levels / self.usual_intervals
        scalars = {"rf": signature.rf_mhz, "pw": signature.pw_us}
        # A missed level can change λ altogether.
        whole = signature.level_count == self.usual_levels
        if whole and 1 / MOST_LENGTH_RATIO < length_ratio < MOST_LENGTH_RATIO:
            scalars["lambda"] = signature.lambda_us
        return {name: measured for name, measured in scalars.items() if measured}

    def score(self, seen: _Observed) -> Deviations:
        ours, theirs = self.levels.pair(seen)
        if (missed := self.levels.measure_missed_share(seen, ours)) is None:
            return {}
        found = {"levels": SIGMAS_PER_MISSED_SHARE * missed}
        for name, (value, error) in self._select_scalars(seen).items():
            if name in self.scalars:
                dof = LAMBDA_DOF if name == "lambda" else ERROR_DOF
                found[name] = self.scalars[name].score(value, error**2, dof)
        logs, variances = seen.logs[:, theirs], seen.variances[:, theirs]
        found["clock"], found["centres"] = self.centres.score(ours, logs[0], variances[0])
        found["width"], found["widths"] = self.widths.score(ours, logs[1], variances[1])
        return found


def group_modes(signatures: Sequence[Signature]) -> list[Mode]:
    """Group an emitter's recordings by their levels. Their order does not matter."""
    sets: list[_LevelSet] = []
    for signature in sorted(signatures, key=lambda each: (-each.level_count, each.digest)):
        seen = _Observed(signature)
        if not any(levels.admit(seen) for levels in sets):
            sets.append(_LevelSet(seen))
    return [Mode(levels) for levels in sets]
