"""The paper's holdout: enrol some recordings of each copy, and identify the rest."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from prisim.emitters.identification.matching import FEATURES, KnownEmitters, Match, distance
from prisim.emitters.identification.signature import Signature
from prisim.evaluation.statistics import accuracy

_MEANS = ("rf", "pw", "clock")
FEATURE_SETS = {
    "means": _MEANS,
    "means_lambda": (*_MEANS, "lambda"),
    "means_centres": (*_MEANS, "centres"),
    "full": FEATURES,
}
RECORDING = ["fleet", "copy", "recording"]


def holdout_distances(
    fleet: int,
    copies: Sequence[Sequence[Signature]],
    strangers: Sequence[Sequence[Signature]],
    enrolled: int,
) -> pl.DataFrame:
    """From each test recording to each enrolled `candidate`, by each set of features.

    Copies count from 1, strangers last. The first `enrolled` recordings of a copy are enrolled.
    """
    known = KnownEmitters({str(number): own[:enrolled] for number, own in enumerate(copies, 1)})
    rows = [
        (fleet, copy, recording, copy <= len(copies), int(match.name), *_by_feature_set(match))
        for copy, tested in enumerate([*(own[enrolled:] for own in copies), *strangers], 1)
        for recording, signature in enumerate(tested)
        for match in known.rank(signature)
    ]
    return pl.DataFrame(rows, [*RECORDING, "enrolled", "candidate", *FEATURE_SETS], orient="row")


def _by_feature_set(match: Match) -> list[float]:
    return [distance(match.deviations, features) for features in FEATURE_SETS.values()]


def answers(distances: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """For each test recording, the nearest copy by each set of features, and the `answer`."""
    nearest = [
        pl.when(pl.min(name).is_finite())
        .then(pl.col("candidate").get(pl.col(name).arg_min()))
        .alias(f"nearest_{name}")
        for name in FEATURE_SETS
    ]
    return (
        distances.group_by(*RECORDING, "enrolled", maintain_order=True)
        .agg(*nearest, distance=pl.min("full"))
        .with_columns(answer=pl.when(pl.col("distance") <= threshold).then("nearest_full"))
    )


def scores(answered: pl.DataFrame) -> dict[str, Any]:
    """The paper's CIC for each set of features, and the shares that a threshold gives."""
    own, others = answered.filter("enrolled"), answered.filter(~pl.col("enrolled"))

    def share(rows: pl.DataFrame, right: pl.Expr) -> dict[str, Any] | None:
        if rows.is_empty():
            return None
        by_fleet = rows.group_by("fleet").agg(right.mean().alias("share"))["share"]
        return accuracy(len(rows.filter(right)), len(rows)) | {"worst_fleet": by_fleet.min()}

    copy, answer = pl.col("copy"), pl.col("answer")
    return {
        "cic": {
            name: share(own, copy.eq_missing(pl.col(f"nearest_{name}"))) for name in FEATURE_SETS
        },
        "identified": share(own, copy.eq_missing(answer)),
        "misidentified": len(own.filter(answer != copy)),
        "strangers_unknown": share(others, answer.is_null()),
    }


def between_copies(distances: pl.DataFrame, features: str) -> pl.DataFrame:
    """The median distance from one copy's test recordings to another, averaged both ways."""
    medians = distances.filter("enrolled").group_by("copy", "candidate").agg(pl.median(features))
    mirrored = medians.select(copy="candidate", candidate="copy", **{features: features})
    return (
        pl.concat([medians, mirrored])
        .group_by("copy", "candidate")
        .agg(distance=pl.mean(features))
        .sort("copy", "candidate")
    )
