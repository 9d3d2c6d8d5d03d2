"""The paper's dendrograms, λ table and PRI outliers, from one recording of each of three copies."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prisim.clustering.choices import CutSpec
from prisim.clustering.cuts.groups import find_groups
from prisim.clustering.cuts.outline import outline
from prisim.clustering.linkage import linkage
from prisim.emitters.identification.pri_levels import NO_LEVEL
from prisim.emitters.identification.signature import label_intervals

# The paper's three rows. It calls single linkage NNC, and complete linkage FNC.
TREES = (("euclidean", "single"), ("mahalanobis", "single"), ("euclidean", "complete"))
INTERVALS_DRAWN = 2000


class Example(NamedTuple):
    cuts: list[dict[str, Any]]
    counts: dict[str, int]
    outliers: pl.DataFrame
    figures: dict[str, Any]


def most_alike(distances: np.ndarray) -> list[int]:
    """The three copies, counted from 1, with the least total distance between them."""
    if len(distances) <= 3:
        return list(range(1, len(distances) + 1))
    apart = np.minimum(distances, 1e9) + np.diag(np.full(len(distances), np.inf))
    best = []
    for first, row in enumerate(apart):
        totals = apart + row + row[:, None]
        best.append((totals.min(), first, *np.unravel_index(totals.argmin(), totals.shape)))
    return sorted(int(copy) + 1 for copy in min(best)[1:])


def examine(copy: int, toa_us: np.ndarray) -> Example:
    pri_us, (labels, _) = np.diff(toa_us), label_intervals(toa_us)
    # A train without levels has no outliers either.
    outlying = (labels == NO_LEVEL) & (labels != NO_LEVEL).any()
    cuts, trees = [], []
    for metric, method in TREES:
        tree = linkage(pri_us[~outlying], method, metric)
        groups = find_groups(tree, CutSpec())
        area = groups.automatic.area
        cuts.append(
            {
                "copy": copy,
                "metric": metric,
                "method": method,
                "lambda": area and area.lambda_,
                "safe_area_lower": area and area.lower,
                "safe_area_upper": area and area.upper,
                "clear_gap": groups.automatic.clear,
                "cut_height": groups.height,
                "n_clusters": groups.n_clusters,
                "n_points": len(tree) + 1,
            }
        )
        trees.append(outline(tree, groups)._asdict())
    rows = np.flatnonzero(outlying)
    return Example(
        cuts,
        {"copy": copy, "intervals": len(pri_us), "outliers": len(rows)},
        pl.DataFrame({"copy": np.full(len(rows), copy), "interval": rows, "pri_us": pri_us[rows]}),
        {
            "copy": copy,
            "trees": trees,
            "pri_us": pri_us[:INTERVALS_DRAWN].tolist(),
            "outliers": rows[rows < INTERVALS_DRAWN].tolist(),
        },
    )
