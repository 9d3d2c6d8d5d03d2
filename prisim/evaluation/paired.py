"""Comparing two classifiers on the same sequences, and on the classes that they share."""

from typing import Any, NamedTuple

import polars as pl

from prisim.evaluation.classes import Classes, shared_classes
from prisim.evaluation.statistics import mcnemar


class Answers(NamedTuple):
    """One classifier's predictions for one set."""

    key: str
    classes: Classes
    rows: pl.DataFrame


def paired_test(first: Answers, second: Answers) -> dict[str, Any] | None:
    """An answer outside the shared classes is an error. None if no sequence is common to both."""
    groups = shared_classes(first.classes, second.classes)
    group_of = {modulation: n for n, group in enumerate(groups) for modulation in group}

    def right(answers: Answers) -> pl.DataFrame:
        answer = {name: group_of.get(members[0], -1) for name, members in answers.classes.items()}
        truth = pl.col("modulation").replace_strict(group_of, return_dtype=pl.Int64)
        return answers.rows.filter(pl.col("modulation").is_in(list(group_of))).select(
            "sequence_id", right=truth == pl.col("predicted").replace_strict(answer)
        )

    both = right(first).join(right(second), on="sequence_id") if groups else pl.DataFrame()
    if both.is_empty():
        return None
    return {
        "first": first.key,
        "second": second.key,
        "classes": sorted("+".join(sorted(group)) for group in groups),
        **mcnemar(both["right"].to_numpy(), both["right_right"].to_numpy()),
    }
