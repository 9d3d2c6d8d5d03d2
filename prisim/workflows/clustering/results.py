"""What a clustering job stores beside its tree: labels, a summary of each group, and scores."""

import math
from typing import Any

import numpy as np
import polars as pl

from prisim.clustering.angles import unroll_groups
from prisim.clustering.cuts.groups import OUTLIER, Groups
from prisim.clustering.cuts.outline import outline
from prisim.evaluation.agreement import add_main_labels, count_pairs, score_agreement
from prisim.pulses.points import Points
from prisim.report.clustering import FIGURES, SAMPLE
from prisim.runs.run import Run
from prisim.storage import parquet
from prisim.storage.spreadsheet import as_csv
from prisim.workflows.row_labels import store_labels

GROUPS_SHOWN = 50
OUTLIERS_SHOWN = 20
SAMPLE_ROWS = 8000
PLOTTED_COLUMNS = 4
STATISTICS = ("mean", "std", "min", "max")


def store_results(run: Run, points: Points, tree: np.ndarray, groups: Groups) -> dict[str, Any]:
    """Write the files, and return what metrics.json holds."""
    store_labels(run, "cluster", groups.labels, points.source_rows)
    summary, scores, labels = _summary(points, groups), {}, points.labels
    if labels is not None and len(pairs := count_pairs(labels, groups.labels, points.scenes)):
        summary, scores = add_main_labels(summary, "cluster", pairs), score_agreement(pairs)
    (run.folder / "groups.csv").write(as_csv(summary))
    _store_figure_data(run, points, tree, groups, summary)

    area = groups.automatic.area
    metrics = {
        "n_points": len(groups.labels),
        "n_clusters": groups.n_clusters,
        "n_outliers": int(np.count_nonzero(groups.labels == OUTLIER)),
        "cut_height": groups.height,
        "lambda": area and area.lambda_,
        "safe_area": area and [area.lower, area.upper],
        "clear_gap": groups.automatic.clear,
        "verdict": groups.automatic.verdict,
        "columns": points.selection.columns,
        "circular": [points.selection.columns[index] for index in points.full_turns],
        "units": {each.name: each.unit for each in points.selection.coordinates if each.factor},
        "left_out": points.selection.left_out,
        "labels_column": points.selection.labels,
    } | scores
    run.metrics.write_json(metrics)
    return metrics


def _summary(points: Points, groups: Groups) -> pl.DataFrame:
    """A row for each group, then one for the outliers.

    Each heading starts with a word of ours, so a spreadsheet takes none for a formula.
    """
    parts: list[pl.Series] = []
    for index, name in enumerate(points.selection.columns):
        values = np.ascontiguousarray(points.values[:, index], np.float64)
        if index in points.full_turns:
            values = unroll_groups(values, groups.labels, points.full_turns[index])
        # A power of two changes no digit, and keeps the squares from overflowing or vanishing.
        scale = 2.0 ** (math.frexp(max(-values.min(), values.max()))[1] - 1)
        value, origin = pl.col("value") / scale, points.origin[index]
        statistics = [
            value.mean() * scale + origin,
            value.std() * scale,
            pl.min("value") + origin,
            pl.max("value") + origin,
        ]
        part = (
            pl.DataFrame({"cluster": groups.labels, "value": values})
            .group_by("cluster")
            .agg(
                rows=pl.len(),
                **{f"{kind}_{name}": s for kind, s in zip(STATISTICS, statistics, strict=True)},
            )
            .sort(pl.col("cluster") == OUTLIER, "cluster")
        )
        parts += part.get_columns()[2 if parts else 0 :]
    return pl.DataFrame(parts)


def _store_figure_data(
    run: Run, points: Points, tree: np.ndarray, groups: Groups, summary: pl.DataFrame
) -> None:
    """The little that the report needs, so that it can be drawn again without the data."""
    n = len(points.values)
    outliers = np.flatnonzero(groups.labels == OUTLIER)[:OUTLIERS_SHOWN]
    in_file = outliers if points.source_rows is None else points.source_rows[outliers]
    drawn = np.random.default_rng(0).choice(n, min(n, SAMPLE_ROWS), replace=False)
    rows = np.union1d(drawn, outliers)
    plotted = (points.values[rows] + points.origin)[:, :PLOTTED_COLUMNS]
    sample = pl.DataFrame(plotted, orient="row").with_columns(row=rows, cluster=groups.labels[rows])
    (run.folder / SAMPLE).write(parquet.encode(sample.to_arrow()))

    remaining = np.unique(np.r_[np.geomspace(2, n, 300).round(), 2 : min(n, 100)]).astype(int)
    # The clusters at the cut, and one more, keep the gap's corners exact.
    remaining = np.union1d(remaining, np.clip([n - groups.merges, n - groups.merges + 1], 2, n))
    (run.folder / FIGURES).write_json(
        {
            "outline": outline(tree, groups)._asdict(),
            "clusters": remaining.tolist(),
            "heights": tree[n - remaining, 2].tolist(),
            "groups": summary.filter(pl.col("cluster") < GROUPS_SHOWN).to_dicts(),
            "outlier_rows": in_file.tolist(),
            "outlier_values": (points.values[outliers] + points.origin).tolist(),
        }
    )
