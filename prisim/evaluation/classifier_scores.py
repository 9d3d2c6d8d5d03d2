"""From saved predictions to the contents of `metrics.json`."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from prisim.evaluation.classes import Classes, class_of
from prisim.evaluation.estimates import TARGETS
from prisim.evaluation.paired import Answers, paired_test
from prisim.evaluation.statistics import accuracy, calibration_error

GRID_CELLS = 6  # along each of the two rates
GRID_ROUNDING = 0.06  # so that edges fall on whole percentages

Band = tuple[float, float]


def band_split(band: Band) -> str:
    return f"band-{100 * band[0]:g}-{100 * band[1]:g}"


def length_split(length: int) -> str:
    return f"length-{length}"


def scores_estimates(split: str) -> bool:
    return split == "test" or split.startswith("band-")


def measure(
    predictions: pl.DataFrame,
    classes: Mapping[str, Classes],
    bands: Sequence[Band] = (),
    lengths: Sequence[int] = (),
) -> dict[str, Any]:
    """Each classifier on its own classes; then each pair on the classes that they share."""
    parts = predictions.partition_by("classifier", "split", as_dict=True)
    tested = [Answers(key, classes[key], parts[key, "test"]) for key in classes]
    scores: dict[str, Any] = {}
    for key, own in classes.items():
        rows = {split: _marked(part, own) for (k, split), part in parts.items() if k == key}
        scores[key] = {
            "classes": own,
            **{s: _with_confusion(rows[s], own) for s in ("train", "test") if s in rows},
            "bands": [{"band": band, **_score(rows[band_split(band)])} for band in bands],
            "lengths": [{"length": n, **_score(rows[length_split(n)])} for n in lengths],
            "noise_map": _noise_map(rows["test"]),
            "estimates": [
                {"split": split} | score
                for split in ("test", *map(band_split, bands))
                for score in score_estimates(rows[split])
            ],
        }
    tests = [paired_test(first, second) for first, second in combinations(tested, 2)]
    return {"classifiers": scores, "paired_tests": [test for test in tests if test]}


def _marked(rows: pl.DataFrame, classes: Classes) -> pl.DataFrame:
    truth = pl.col("modulation").replace_strict(class_of(classes))
    return rows.with_columns(truth=truth, right=truth == pl.col("predicted"))


def _accuracy(rows: pl.DataFrame) -> dict[str, Any]:
    return accuracy(int(rows["right"].sum()), len(rows))


def _score(rows: pl.DataFrame) -> dict[str, Any]:
    error = calibration_error(rows["confidence"].to_numpy(), rows["right"].to_numpy())
    return _accuracy(rows) | {"calibration_error": error}


def score_estimates(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """How many estimates of each parameter are right, from rows with `estimate_errors`."""
    scores = []
    for target in (each for each in TARGETS if each.column in rows.columns):
        own = rows["modulation"].is_in(target.modulations)
        if len(errors := rows[target.column].filter(own).drop_nulls().to_numpy()):
            median = float(np.median(errors))
            scores.append(
                {"parameter": target.parameter, "modulations": " ".join(target.modulations)}
                | {"tolerance": target.tolerance, "unit": target.unit}
                | accuracy(int(np.sum(errors <= target.tolerance)), len(errors))
                | {"median_error": median if np.isfinite(median) else None}
            )
    return scores


def _with_confusion(rows: pl.DataFrame, classes: Classes) -> dict[str, Any]:
    counts = {(t, p): n for t, p, n in rows.group_by("truth", "predicted").len().iter_rows()}
    confusion = [[counts.get((truth, answer), 0) for answer in classes] for truth in classes]
    return _score(rows) | {"confusion": confusion}


def _noise_map(rows: pl.DataFrame) -> list[dict[str, Any]]:
    """Accuracy in each cell of missing × spurious rate that holds any sequence."""
    rows = rows.drop_nulls(["missing_rate", "spurious_rate"])
    if rows.is_empty():
        return []
    widths = {}
    for rate in ("missing_rate", "spurious_rate"):
        top = max(1, np.ceil(rows[rate].to_numpy().max() / GRID_ROUNDING)) * GRID_ROUNDING
        widths[rate] = float(top / GRID_CELLS)
        rows = rows.with_columns((pl.col(rate) // widths[rate]).clip(0, GRID_CELLS - 1))
    cells = rows.partition_by(*widths, as_dict=True)
    return [
        {
            rate: [round(place * widths[rate], 6), round((place + 1) * widths[rate], 6)]
            for rate, place in zip(widths, places, strict=True)
        }
        | _accuracy(cells[places])
        for places in sorted(cells)
    ]
