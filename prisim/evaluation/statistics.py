"""Accuracies with their uncertainty, and tests of a difference between two."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.stats import binomtest, bootstrap, fisher_exact

CALIBRATION_BINS = 15
RESAMPLES = 2000


def accuracy(correct: int, count: int) -> dict[str, Any]:
    """With Wilson's 95% interval, which stays within 0 and 1."""
    low, high = map(float, binomtest(correct, count).proportion_ci(method="wilson"))
    share = correct / count
    return {"accuracy": share, "low": low, "high": high, "correct": correct, "count": count}


def bootstrap_mean(scores: np.ndarray) -> dict[str, float | None]:
    """With a 95% percentile interval, which stays within what a score can be."""
    low = high = None
    if len(scores) > 1:
        result = bootstrap(
            [scores], np.mean, n_resamples=RESAMPLES, batch=100, method="percentile", rng=0
        )
        low, high = map(float, result.confidence_interval)
    return {"mean": float(scores.mean()), "low": low, "high": high}


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The gap between confidence and accuracy in equal bins of confidence, weighted by count."""
    bins = np.clip(np.ceil(confidence * CALIBRATION_BINS) - 1, 0, CALIBRATION_BINS - 1)
    gaps = np.bincount(bins.astype(int), confidence.astype(float) - right)
    return float(np.abs(gaps).sum() / len(right))


def mcnemar(first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    """The exact two-sided test on whether each of two classifiers was right, row by row."""
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    disagreements = only_first + only_second
    return {
        "count": len(first),
        "first_accuracy": float(first.mean()),
        "second_accuracy": float(second.mean()),
        "only_first_right": only_first,
        "only_second_right": only_second,
        "p_value": float(binomtest(only_first, disagreements).pvalue) if disagreements else 1.0,
    }


def fisher(
    first: Mapping[str, Any], second: Mapping[str, Any], alternative: str = "two-sided"
) -> dict[str, Any]:
    """The exact test on two scores (`correct` of `count`) from different sequences."""
    table = [[each["correct"], each["count"] - each["correct"]] for each in (first, second)]
    return {
        "first_accuracy": first["correct"] / first["count"],
        "second_accuracy": second["correct"] / second["count"],
        "p_value": float(fisher_exact(table, alternative).pvalue),
    }


def spread(accuracies: list[float]) -> dict[str, Any]:
    """How repeats of one training differ."""
    return {
        "seeds": len(accuracies),
        "mean": float(np.mean(accuracies)),
        "std": float(np.std(accuracies, ddof=1)),
        "min": min(accuracies),
        "max": max(accuracies),
    }
