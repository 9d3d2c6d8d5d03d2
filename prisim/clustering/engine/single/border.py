"""What a cell knows of the points beyond its walls, and which of its points must ask about them.

Each point keeps a *clearance*: a lower bound on its squared distance to any point that lies in
another cell and another component. Components only grow, so a clearance stays true.
"""

import numpy as np

from prisim.clustering.engine.kdtree import KdTree, square_between
from prisim.clustering.engine.kernel_options import kernel

# Covers the rounding of the triangle inequality's terms.
_SHRINK = 1 - 1e-9


@kernel
def measure_walls(tree: KdTree, region: np.ndarray, clearances: np.ndarray) -> None:
    for point in range(len(clearances)):
        gap = np.inf
        for axis in range(len(tree.columns)):
            value = tree.columns[axis, point]
            gap = min(gap, value - region[0, axis], region[1, axis] - value)
        clearances[point] = gap * gap


@kernel
def choose_probes(
    labels: np.ndarray, clearances: np.ndarray, bounds: np.ndarray, stride: int, probes: np.ndarray
) -> int:
    """List points whose component's exit could cross a wall from them; return how many.

    Of a run of such points in one component, only every `stride`-th is listed.
    """
    count = skipped = 0
    for point in range(len(labels)):
        if clearances[point] <= bounds[np.uint32(labels[point])]:
            skipped += 1
            if count == 0 or skipped >= stride or labels[point] != labels[probes[count - 1]]:
                probes[count] = point
                count, skipped = count + 1, 0
    return count


@kernel
def learn_clearances(
    tree: KdTree,
    labels: np.ndarray,
    clearances: np.ndarray,
    bounds: np.ndarray,
    probes: np.ndarray,
    answers: np.ndarray,
) -> None:
    """Record the probes' clearances, and pass each on to the points that it stood for."""
    for index in range(len(probes)):
        probe = probes[index]
        clearances[probe] = max(clearances[probe], answers[index])
        label, reach = labels[probe], np.sqrt(answers[index]) * _SHRINK
        bound = bounds[label]
        if answers[index] <= bound:
            continue
        for point in range(
            probe + 1, probes[index + 1] if index + 1 < len(probes) else len(labels)
        ):
            if clearances[point] <= bound and labels[point] == label:
                gap = max(reach - np.sqrt(square_between(tree.columns, probe, point)), 0.0)
                clearances[point] = max(clearances[point], gap * gap)
