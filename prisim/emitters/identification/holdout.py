"""The paper's holdout: enrol some recordings of each copy, and identify the rest."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from prisim.emitters.identification.matching import FEATURES, KnownEmitters, combine_deviations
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


def measure_distances(
    fleet: int,
    copies: Sequence[Sequence[Signature]],
    strangers: Sequence[Sequence[Signature]],
    enrolled: int,
) -> pl.DataFrame:
    """The distance from each test recording to each enrolled `candidate`, by each feature set.

    Copies count from 1, strangers last. The first `enrolled` recordings of a copy are enrolled.
    """
    known = KnownEmitters({str(number): own[:enrolled] for number, own in enumerate(copies, 1)})
    rows = []
    for copy, tested in enumerate([*(own[enrolled:] for own in copies), *strangers], 1):
        for recording, signature in enumerate(tested):
            for name, _, deviations in known.rank(signature):
                distances = [combine_deviations(deviations, each) for each in FEATURE_SETS.values()]
                rows.append((fleet, copy, recording, copy <= len(copies), int(name), *distances))
    return pl.DataFrame(rows, [*RECORDING, "enrolled", "candidate", *FEATURE_SETS], orient="row")


def choose_answers(distances: pl.DataFrame, threshold: float) -> pl.DataFrame:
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


def score_answers(answered: pl.DataFrame) -> dict[str, Any]:
    """The correct identification coefficient (CIC) by feature set, and the rates at a threshold."""
    own, others = answered.filter("enrolled"), answered.filter(~pl.col("enrolled"))

    def score(rows: pl.DataFrame, right: pl.Expr) -> dict[str, Any] | None:
        if rows.is_empty():
            return None
        by_fleet = rows.group_by("fleet").agg(right.mean().alias("share"))["share"]
        return accuracy(len(rows.filter(right)), len(rows)) | {"worst_fleet": by_fleet.min()}

    copy, answer = pl.col("copy"), pl.col("answer")
    return {
        "cic": {
            name: score(own, copy.eq_missing(pl.col(f"nearest_{name}"))) for name in FEATURE_SETS
        },
        "identified": score(own, copy.eq_missing(answer)),
        "misidentified": len(own.filter(answer != copy)),
        "strangers_unknown": score(others, answer.is_null()),
    }


def compare_copies(distances: pl.DataFrame, features: str) -> pl.DataFrame:
    """The median distance from one copy's test recordings to another, averaged both ways."""
    medians = distances.filter("enrolled").group_by("copy", "candidate").agg(pl.median(features))
    mirrored = medians.select(copy="candidate", candidate="copy", **{features: features})
    return (
        pl.concat([medians, mirrored])
        .group_by("copy", "candidate")
        .agg(distance=pl.mean(features))
        .sort("copy", "candidate")
    )
