"""Accuracies with their uncertainty, and tests of a difference between two."""

from typing import Any

import numpy as np
from scipy.stats import binomtest


def accuracy(correct: int, count: int) -> dict[str, Any]:
    """With Wilson's 95% interval, which stays within 0 and 1."""
    low, high = binomtest(correct, count).proportion_ci(method="wilson")
    return {
        "accuracy": correct / count,
        "low": float(low),
        "high": float(high),
        "correct": correct,
        "count": count,
    }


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
