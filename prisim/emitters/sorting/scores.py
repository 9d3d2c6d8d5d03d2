"""How well pulses were sorted, where their emitters are known."""

import numpy as np
import polars as pl

from prisim.evaluation.agreement import adjusted_mutual_information, agreement

SCORES = {
    "v_measure": "V-measure",
    "adjusted_rand": "Adjusted Rand index (ARI)",
    "adjusted_mutual_information": "Adjusted mutual information (AMI)",
    "homogeneity": "Homogeneity",
    "completeness": "Completeness",
}


def count_pairs(truth: np.ndarray, found: np.ndarray) -> pl.DataFrame:
    """The `pulses` of each known `label`, as text, in each `emitter`. Blank labels are left out."""
    labels = pl.Series(truth.tolist() if truth.dtype == object else truth, nan_to_null=True)
    return (
        pl.DataFrame({"label": labels, "emitter": found})
        .drop_nulls()
        .group_by("label", "emitter")
        .agg(pulses=pl.len())
        .cast({"label": pl.String})
        .sort("label", "emitter")
    )


def sorting_scores(pairs: pl.DataFrame) -> dict[str, float]:
    """Each of SCORES, from `count_pairs`. Strays count as one class, on both sides."""
    table = [column.to_numpy() for column in pairs.with_columns(pl.col("label").rle_id())]
    scores = agreement(*table)
    scores["adjusted_mutual_information"] = adjusted_mutual_information(*table)
    return {name: scores[name] for name in SCORES}
