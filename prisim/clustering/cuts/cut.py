"""From a tree to a label for each point."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from prisim.clustering.cuts.merges import checked_tree, labels_after, merges_up_to
from prisim.clustering.cuts.safe_area import automatic_cut
from prisim.errors import InputError, logger


def cut(
    tree: ArrayLike, *, n_clusters: int | None = None, height: float | None = None
) -> np.ndarray:
    """A label for each point of a linkage matrix, from 0 in order of first appearance. O(n).

    `n_clusters` gives exactly that many, even among ties. `height` keeps the merges at or below
    it. With neither, the cut goes through the safe area; outliers then get labels of their own,
    and a warning says so, as it does where there is no clear gap.
    """
    merges = checked_tree(tree)
    if n_clusters is not None or height is not None:
        return labels_after(merges, kept_merges(merges, n_clusters, height))
    automatic = automatic_cut(merges)
    labels = labels_after(merges, merges_up_to(merges, automatic.height))
    if not automatic.clear:
        logger.warning("%s Give n_clusters or height to choose the cut.", automatic.verdict)
    sizes = np.bincount(labels)
    if outliers := sizes[sizes < automatic.least_group].sum():
        logger.warning("%d outlier(s) belong to no group, and have labels of their own.", outliers)
    return labels


def kept_merges(tree: np.ndarray, n_clusters: int | None, height: float | None) -> int:
    """How many rows of the tree lie below the cut that one of the two arguments asks for."""
    if n_clusters is not None and height is not None:
        raise InputError("Give n_clusters or height, not both.")
    if height is not None:
        if not isinstance(height, Real) or math.isnan(height) or height < 0:
            raise InputError(f"height is {height!r}; it must be a number, 0 or more.")
        return merges_up_to(tree, float(height))
    n = len(tree) + 1
    if not isinstance(n_clusters, Integral) or not 1 <= int(n_clusters) <= n:
        raise InputError(
            f"n_clusters is {n_clusters!r}; it must be a whole number from 1 to {n:,}, "
            "the number of points."
        )
    return n - int(n_clusters)
