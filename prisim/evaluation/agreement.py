"""How well groups agree with known labels: the one scorer of clusterings and of sorted pulses.

These are scikit-learn's scores, taken from the contingency table: its functions start from the
rows, and sort them all again for each score.
"""

import numpy as np
import polars as pl

from prisim.pulses.recording import NO_LABEL

SCORES = {
    "v_measure": "V-measure",
    "adjusted_rand": "Adjusted Rand index (ARI)",
    "adjusted_mutual_information": "Adjusted mutual information (AMI)",
    "homogeneity": "Homogeneity",
    "completeness": "Completeness",
}
# An overlap further than this many standard deviations from its mean has no weight.
OVERLAP_SIGMAS = 10


def count_pairs(
    labels: pl.Series, groups: np.ndarray, scenes: pl.Series | None = None
) -> pl.DataFrame:
    """The contingency table: the `rows` of each `label`, as text, in each `group`.

    Rows with no label are left out. Given `scenes`, a label counts within its scene, except that
    strays belong to no scene's emitters.
    """
    rows = pl.DataFrame({"label": labels, "group": groups})
    name = pl.col("label").cast(pl.String)
    if scenes is not None:
        rows = rows.with_columns(scene=scenes)
        within = pl.format("{} in scene {}", name, pl.col("scene").cast(pl.String))
        name = pl.when(name == str(NO_LABEL)).then(name).otherwise(within)
    return (
        rows.lazy()
        .drop_nulls("label")
        .group_by(rows.columns)
        .agg(rows=pl.len())
        .group_by(name.alias("label"), pl.col("group").cast(pl.Int64))
        .agg(pl.sum("rows"))
        .sort("label", "group")
        .collect(engine="streaming")
    )


def add_main_labels(summary: pl.DataFrame, group_column: str, pairs: pl.DataFrame) -> pl.DataFrame:
    """Give each group's row its commonest label, and that label's share."""
    main = pairs.group_by("group").agg(
        main_label=pl.col("label").get(pl.col("rows").arg_max()),
        main_label_share=pl.max("rows") / pl.sum("rows"),
    )
    main = main.rename({"group": group_column}).cast({group_column: summary[group_column].dtype})
    return summary.join(main, group_column, how="left", maintain_order="left")


def score_agreement(pairs: pl.DataFrame) -> dict[str, float]:
    """Each of SCORES, from `count_pairs`. Strays count as one class, on both sides."""
    counts = pairs["rows"].to_numpy().astype(np.float64)
    by_label = _totals(pairs["label"].rle_id().to_numpy(), counts)
    by_group = _totals(pairs["group"].to_numpy(), counts)
    if len(counts) == len(by_label) == len(by_group):
        return dict.fromkeys(SCORES, 1.0)
    mean_entropy = (_entropy(by_label) + _entropy(by_group)) / 2
    information = max(0, 2 * mean_entropy - _entropy(counts))
    homogeneity, completeness = (
        min(1.0, information / _entropy(side)) if len(side) > 1 else 1.0
        for side in (by_label, by_group)
    )
    by_chance = _expect_mutual_information(by_label, by_group)
    return {
        "v_measure": min(1.0, information / mean_entropy),
        "adjusted_rand": _adjusted_rand(counts, by_label, by_group),
        "adjusted_mutual_information": (information - by_chance) / (mean_entropy - by_chance),
        "homogeneity": homogeneity,
        "completeness": completeness,
    }


def _expect_mutual_information(by_label: np.ndarray, by_group: np.ndarray) -> float:
    """Under random labels, when each overlap of a label and a group is hypergeometric.

    Summing only where an overlap has weight takes √n terms, not n.
    """
    # Imported here, since a file without labels need not wait for it.
    from scipy.stats import hypergeom

    rows, total = by_label.sum(), 0.0
    sizes, repeats = np.unique(by_group, return_counts=True)
    for size, times in zip(*np.unique(by_label, return_counts=True), strict=True):
        means = size * sizes / rows
        reach = np.ceil(OVERLAP_SIGMAS * (np.sqrt(means) + 1)).astype(np.int64)
        first = np.maximum(1, np.floor(means) - reach)
        # Each size of group gets its own run of overlaps, laid end to end.
        own = np.repeat(np.arange(len(sizes)), 2 * reach)
        overlap = first[own] + np.arange(len(own)) - 2 * (np.cumsum(reach) - reach)[own]
        chance = np.exp(hypergeom.logpmf(overlap, rows, size, sizes[own]))
        total += times * (repeats[own] * chance) @ (overlap / rows * np.log(overlap / means[own]))
    return float(total)


def _totals(side: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(side, return_inverse=True)[1], counts)


def _entropy(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def _pairs(counts: np.ndarray) -> float:
    return float(counts @ (counts - 1)) / 2


def _adjusted_rand(counts: np.ndarray, by_label: np.ndarray, by_group: np.ndarray) -> float:
    by_chance = _pairs(by_label) * _pairs(by_group) / _pairs(counts.sum(keepdims=True))
    best = (_pairs(by_label) + _pairs(by_group)) / 2
    return (_pairs(counts) - by_chance) / (best - by_chance)
