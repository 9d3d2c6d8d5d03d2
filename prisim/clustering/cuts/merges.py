"""Reading a tree in SciPy's linkage format.

Row `i` is (left, right, height, size) and makes node `n + i`; nodes below `n` are the points.
"""

from bisect import bisect_right

import numpy as np
from numpy.typing import ArrayLike

from prisim.compiling import kernel
from prisim.errors import InputError


def checked_tree(tree: ArrayLike) -> np.ndarray:
    """The kernels index by what the tree holds, so a wrong one must never reach them."""
    try:
        merges = np.require(tree, np.float64, ["C", "W"])
    except (TypeError, ValueError):
        merges = np.empty(0)
    if merges.ndim != 2 or merges.shape[1] != 4 or len(merges) == 0:
        raise InputError("A tree is an (n-1)×4 matrix of numbers, as prisim.linkage returns.")
    row = _first_wrong_row(merges)
    if row >= 0:
        raise InputError(
            f"Row {row} of the tree, {merges[row].tolist()}, is not a merge: it must join two "
            "clusters that exist by then, no lower than the row before, and give their total size."
        )
    return merges


@kernel
def size_of(tree: np.ndarray, node: int) -> int:
    n = len(tree) + 1
    return 1 if node < n else int(tree[node - n, 3])


@kernel
def _first_wrong_row(tree: np.ndarray) -> int:
    n = len(tree) + 1
    merged = np.zeros(2 * n, np.bool_)
    height = 0.0
    for row in range(n - 1):
        size = 0
        for node in tree[row, :2]:
            if not 0 <= node < n + row or node != int(node) or merged[int(node)]:
                return row
            merged[int(node)] = True
            size += size_of(tree, int(node))
        if not height <= tree[row, 2] < np.inf or tree[row, 3] != size:
            return row
        height = tree[row, 2]
    return -1


def merges_up_to(tree: np.ndarray, height: float) -> int:
    # np.searchsorted would first copy the column.
    return bisect_right(tree[:, 2], height)


@kernel
def labels_after(tree: np.ndarray, merges: int) -> np.ndarray:
    """The cluster of each point after the first `merges` rows, numbered as they first appear."""
    n = len(tree) + 1
    top = np.arange(n + merges)
    for row in range(merges - 1, -1, -1):
        top[int(tree[row, 0])] = top[int(tree[row, 1])] = top[n + row]
    number = np.full(n + merges, -1, np.int32)
    labels = np.empty(n, np.int32)
    count = 0
    for point in range(n):
        if number[top[point]] < 0:
            number[top[point]] = count
            count += 1
        labels[point] = number[top[point]]
    return labels
