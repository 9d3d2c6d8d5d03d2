"""Metrics, as changes of coordinates: after `embed`, every distance is plain Euclidean."""

import numpy as np
from numpy.typing import ArrayLike

from prisim.errors import InputError, unknown_name

METRICS = ("euclidean", "seuclidean", "mahalanobis")

# A direction with more than this share of a column's deviation is data, however coarse the floats.
_LARGEST_ROUNDING_NOISE = 1e-3


def embed(points: ArrayLike, metric: str) -> np.ndarray:
    """Validated (n, k) float64 points whose Euclidean distances are the metric's.

    `points` is (n, d), or (n,) for one column. `seuclidean` divides each column by its sample
    standard deviation, and `mahalanobis` whitens by the sample covariance. Directions in which
    the data do not vary are left out, so k <= d. O(n d), or O(n d²) for `mahalanobis`.
    The result may be `points` itself.
    """
    if metric not in METRICS:
        raise unknown_name("metric", metric, METRICS)
    table = as_table(points)
    values = _finite_floats(table)
    if metric == "euclidean":
        return values
    standard, magnitudes = _standardise(values)
    if metric == "seuclidean" or standard.shape[1] == 1:
        return standard
    precision = np.finfo(np.float32 if table.dtype == np.float32 else np.float64).eps
    return _whiten(standard, float(precision) * magnitudes)


def as_table(points: ArrayLike) -> np.ndarray:
    """`points` as a real (n, d) array with n >= 2. An array is neither copied nor read."""
    try:
        table = np.asarray(points)
        if table.dtype == object:
            table = table.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"Points must be numbers, in rows of equal length: {error}") from None
    if table.dtype.kind not in "biuf":
        raise InputError(f"Points must be real numbers, not {table.dtype.name}.")
    if table.ndim not in (1, 2):
        raise InputError(f"Points must be n rows by d columns, not of shape {table.shape}.")
    if len(table) < 2:
        raise InputError(f"Clustering needs at least 2 points, but got {len(table)}.")
    if table.size == 0:
        raise InputError("The points have no columns.")
    if isinstance(points, np.ma.MaskedArray) and np.ma.is_masked(points):
        table = np.where(np.ma.getmaskarray(points), np.nan, table)
    return table if table.ndim == 2 else table[:, None]


def _finite_floats(table: np.ndarray) -> np.ndarray:
    if table.dtype.kind in "iu" and max(int(table.max()), -int(table.min())) > 2**53:
        # Such as epoch nanoseconds: floats can hold their differences, but not their values.
        table = table.astype(np.uint64) - table.min(axis=0).astype(np.uint64)
    values = np.ascontiguousarray(table, dtype=np.float64)
    if not (np.isfinite(values.min()) and np.isfinite(values.max())):
        row, column = divmod(int(np.isfinite(values).argmin()), values.shape[1])
        raise InputError(
            f"Points must be finite, but row {row}, column {column} (counting from 0) is "
            f"{values[row, column]}. Remove or fill that row."
        )
    return values


def _standardise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that vary, in standard deviations; and each one's largest input, in the same."""
    standard = np.empty_like(values)
    magnitudes: list[float] = []
    for column in values.T:
        low, high = column.min(), column.max()
        if low == high:
            continue
        # A power of two rescales exactly, and keeps the squares from overflowing or vanishing.
        magnitude, exponent = np.frexp(max(-low, high))
        centred = np.ldexp(column, -exponent)
        centred -= centred.mean()
        # Far from the origin the first mean is rounded coarsely; this removes what it left.
        centred -= centred.mean()
        deviation = centred.std(ddof=1)
        np.divide(centred, deviation, out=standard[:, len(magnitudes)])
        magnitudes.append(magnitude / deviation)
    if not magnitudes:
        return np.zeros((len(values), 1)), np.zeros(1)
    return np.ascontiguousarray(standard[:, : len(magnitudes)]), np.array(magnitudes)


def _whiten(standard: np.ndarray, rounding: np.ndarray) -> np.ndarray:
    """Unit variance along each principal axis that holds more than the columns' `rounding`."""
    # Factoring the data, not their covariance, keeps the condition number from being squared.
    _, singular, axes = np.linalg.svd(np.linalg.qr(standard, mode="r"), full_matrices=False)
    deviations = singular / np.sqrt(len(standard) - 1)
    noise = np.minimum(4 * np.abs(axes) @ rounding, _LARGEST_ROUNDING_NOISE)
    noise += np.finfo(np.float64).eps * np.sqrt(standard.size) * deviations[0]
    kept = deviations > noise
    # Unlike BLAS, einsum treats every row alike, so identical points stay identical.
    return np.einsum("nd,kd->nk", standard, axes[kept] / deviations[kept, None], order="C")
