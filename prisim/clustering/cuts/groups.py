"""A cut as a job reports it: groups numbered by size, and outliers set apart."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.choices import CutSpec
from prisim.clustering.cuts.cut import kept_merges
from prisim.clustering.cuts.merges import labels_after, merges_up_to
from prisim.clustering.cuts.safe_area import AutomaticCut, automatic_cut

OUTLIER = -1


class Groups(NamedTuple):
    labels: np.ndarray
    """For each point, its group: 0 is the largest. Only the automatic cut gives OUTLIER."""
    n_clusters: int
    merges: int
    """The rows of the tree that lie below the cut."""
    height: float
    automatic: AutomaticCut
    """Found for every cut, since the safe area and λ belong to the tree."""


def find_groups(tree: np.ndarray, cut: CutSpec) -> Groups:
    automatic = automatic_cut(tree)
    if cut.automatic:
        merges, height = merges_up_to(tree, automatic.height), automatic.height
    else:
        merges = kept_merges(tree, cut.n_clusters, cut.height)
        below = tree[merges - 1, 2] if merges else 0
        above = tree[min(merges, len(tree) - 1), 2]
        height = float(below / 2 + above / 2) if cut.height is None else cut.height
    labels = labels_after(tree, merges)
    sizes = np.bincount(labels)
    count = int(np.count_nonzero(sizes >= (automatic.least_group if cut.automatic else 1)))
    numbers = np.full(len(sizes), OUTLIER, np.int32)
    numbers[np.argsort(-sizes, kind="stable")[:count]] = np.arange(count)
    return Groups(numbers[labels], count, merges, height, automatic)
