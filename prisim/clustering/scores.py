"""How well clusters agree with known labels.

These are scikit-learn's scores, taken from the table of counts: its functions start from the
rows, and sort them all again for each score.
"""

import numpy as np


def agreement(truth: np.ndarray, found: np.ndarray, counts: np.ndarray) -> dict[str, float]:
    """`counts[i]` rows have label `truth[i]` and are in cluster `found[i]`; no pair repeats."""
    counts = counts.astype(np.float64)
    by_truth, by_cluster = (
        np.bincount(np.unique(side, return_inverse=True)[1], counts) for side in (truth, found)
    )
    shared = max(0, _entropy(by_truth) + _entropy(by_cluster) - _entropy(counts))
    homogeneity, completeness = (
        min(1.0, shared / _entropy(side)) if len(side) > 1 else 1.0
        for side in (by_truth, by_cluster)
    )
    both = homogeneity + completeness
    return {
        "adjusted_rand": _adjusted_rand(counts, by_truth, by_cluster),
        "v_measure": 2 * homogeneity * completeness / both if both else 0.0,
        "homogeneity": homogeneity,
        "completeness": completeness,
    }


def _entropy(counts: np.ndarray) -> float:
    shares = counts / counts.sum()
    return float(-shares @ np.log(shares))


def _pairs(counts: np.ndarray) -> float:
    return float(counts @ (counts - 1)) / 2


def _adjusted_rand(counts: np.ndarray, by_truth: np.ndarray, by_cluster: np.ndarray) -> float:
    if len(counts) == len(by_truth) == len(by_cluster):
        return 1.0
    by_chance = _pairs(by_truth) * _pairs(by_cluster) / _pairs(counts.sum(keepdims=True))
    best = (_pairs(by_truth) + _pairs(by_cluster)) / 2
    return (_pairs(counts) - by_chance) / (best - by_chance)
