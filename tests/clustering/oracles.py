"""Slow and obvious references for agglomerative clustering, and point sets that are hard for it."""

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage, linkage as scipy_linkage
from scipy.spatial.distance import cdist, pdist


def cluster_distance(a, b, method):
    """The definition of each linkage, for two arrays of points."""
    if method == "ward":
        weight = 2 * len(a) * len(b) / (len(a) + len(b))
        return np.sqrt(weight) * np.linalg.norm(a.mean(axis=0) - b.mean(axis=0))
    return {"single": np.min, "complete": np.max, "average": np.mean}[method](cdist(a, b))


def assert_merges_closest_pairs(points, tree, method):
    """Every merge joins two clusters at their distance, and no two clusters were closer."""
    points = np.asarray(points, float).reshape(len(points), -1)
    count = len(points)
    assert tree.shape == (count - 1, 4)
    members = {row: points[[row]] for row in range(count)}
    distances = np.full((2 * count, 2 * count), np.inf)
    distances[:count, :count] = cdist(points, points) + np.diag(np.full(count, np.inf))
    for new, (a, b, height, size) in enumerate(tree, count):
        a, b = int(a), int(b)
        np.testing.assert_allclose([distances[a, b], distances.min()], height, 1e-12, 1e-12)
        merged = np.concatenate([members.pop(a), members.pop(b)])
        assert size == len(merged)
        distances[[a, b]] = distances[:, [a, b]] = np.inf
        for other, held in members.items():
            distances[new, other] = distances[other, new] = cluster_distance(merged, held, method)
        members[new] = merged


def assert_same_as_scipy(points, tree, method, metric="euclidean"):
    """For untied points. SciPy's Ward takes other metrics only as distances."""
    expected = scipy_linkage(pdist(points, metric), method)
    np.testing.assert_array_equal(tree[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(tree[:, 2], expected[:, 2], rtol=1e-7)


def assert_valid(tree):
    assert is_valid_linkage(tree)
    assert (np.diff(tree[:, 2]) >= 0).all()
    assert tree[-1, 3] == len(tree) + 1


def untied_points(shape, count, width, seed):
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(count, width))
    if shape == "uniform":
        return rng.random((count, width))
    if shape == "blobs":
        return rng.uniform(0, 100, (5, width))[rng.integers(5, size=count)] + noise
    if shape == "heavy tails":
        return noise * np.exp(2 * rng.normal(size=(count, 1)))
    assert shape == "growing gaps"
    return rng.permutation(np.arange(count)[:, None] ** 2.0 + 0.01 * noise)


UNTIED_SHAPES = ("uniform", "blobs", "heavy tails", "growing gaps")


def quantised_points(count, width, levels, seed=0):
    """Many duplicates, and many equal distances."""
    return np.random.default_rng(seed).integers(levels, size=(count, width)).astype(float)


def awkward_points(name, count):
    """Inputs that make tree-based methods quadratic, unless they take care."""
    steps = np.arange(count, dtype=float)
    side = round(count ** (1 / 3))
    rng = np.random.default_rng(0)
    make = {
        "geometric": lambda: np.outer(2 ** (steps * (900 / count)), [1, 2]),
        "growing gaps": lambda: np.outer(steps**2, [1, 1]),
        "line": lambda: np.outer(steps, [1, 2, 3]),
        "grid": lambda: np.indices((side,) * 3).reshape(3, -1).T.astype(float),
        "circle": lambda: np.column_stack(
            [f(steps * (2 * np.pi / count)) for f in (np.cos, np.sin)]
        ),
        "duplicates": lambda: np.where(steps[:, None] % 10 == 0, rng.random((count, 3)), 0.5),
        "two far lines": lambda: np.column_stack([steps // 2, steps % 2 * count]),
        # Hz beside seconds: all distances between the two groups round to the same number.
        "rounded ties": lambda: np.column_stack([steps % 2 * 1e10, rng.random(count) * 1e-6]),
    }
    return rng.permutation(make[name]())


AWKWARD = (
    "geometric",
    "growing gaps",
    "line",
    "grid",
    "circle",
    "duplicates",
    "two far lines",
    "rounded ties",
)
