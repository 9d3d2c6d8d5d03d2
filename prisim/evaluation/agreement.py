"""How well clusters agree with known labels.

These are scikit-learn's scores, taken from the table of counts: its functions start from the
rows, and sort them all again for each score.
"""

import numpy as np


def agreement(truth: np.ndarray, found: np.ndarray, counts: np.ndarray) -> dict[str, float]:
    """`counts[i]` rows have label `truth[i]` and are in cluster `found[i]`; no pair repeats."""
    counts = counts.astype(np.float64)
    by_truth, by_cluster = _totals(truth, counts), _totals(found, counts)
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


def adjusted_mutual_information(truth: np.ndarray, found: np.ndarray, counts: np.ndarray) -> float:
    """Of the same table as `agreement`: the information shared beyond chance, over the most."""
    by_truth, by_cluster = _totals(truth, counts), _totals(found, counts)
    if len(counts) == len(by_truth) == len(by_cluster):
        return 1.0
    both = _entropy(by_truth) + _entropy(by_cluster)
    by_chance = _information_by_chance(by_truth, by_cluster)
    return (both - _entropy(counts) - by_chance) / (both / 2 - by_chance)


def _information_by_chance(by_truth: np.ndarray, by_cluster: np.ndarray) -> float:
    """Each overlap is hypergeometric. Summing only where it has weight takes √n terms, not n."""
    rows, total = by_truth.sum(), 0.0
    sizes, repeats = np.unique(by_cluster, return_counts=True)
    for size, times in zip(*np.unique(by_truth, return_counts=True), strict=True):
        mean = size * sizes[:, None] / rows
        least = np.maximum(0, size + sizes[:, None] - rows)
        reach = 10 * np.sqrt(mean) + 10
        overlap = np.maximum(least, np.floor(mean - reach)) + np.arange(2 * reach.max())
        # The ratio of each probability to the one before, which is 0 past the largest overlap.
        rises = np.maximum(0, size - overlap) * np.maximum(0, sizes[:, None] - overlap)
        falls = (overlap + 1) * (rows - size - sizes[:, None] + overlap + 1)
        with np.errstate(divide="ignore"):
            steps = np.pad(np.log(rises / falls)[:, :-1], ((0, 0), (1, 0))).cumsum(axis=1)
        weights = np.exp(steps - steps.max(axis=1, keepdims=True))
        information = overlap / rows * np.log(np.maximum(overlap, 1) / mean)
        total += times * repeats @ np.average(information, axis=1, weights=weights)
    return float(total)


def _totals(side: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return np.bincount(np.unique(side, return_inverse=True)[1], counts)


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
