"""Splitting space into cells that hold about equally many points."""

from typing import NamedTuple

import numpy as np

from prisim.clustering.engine.kernel_options import kernel

_SAMPLE_PER_CELL = 8192


class Partition(NamedTuple):
    """A binary tree of walls. A point on a wall belongs below it, so duplicates stay together."""

    axes: np.ndarray  # (cells - 1,)
    walls: np.ndarray  # (cells - 1,)
    sides: np.ndarray  # (cells - 1, 2): below and above, as a wall's index or as ~cell
    regions: np.ndarray  # (cells, 2, d): each cell's lowest and highest coordinates


def plan_partition(points: np.ndarray, scale: float, cells: int) -> Partition:
    """Walls, in scaled coordinates, at the quantiles of a sample. They never affect the tree."""
    plan = Partition(
        np.zeros(cells - 1, np.int64),
        np.zeros(cells - 1),
        np.zeros((cells - 1, 2), np.int64),
        np.empty((cells, 2, points.shape[1])),
    )

    def divide(sample: np.ndarray, region: np.ndarray, first: int, stop: int) -> int:
        if stop - first == 1:
            plan.regions[first] = region
            return ~first
        middle = (first + stop) // 2
        axis = int(sample.std(axis=0).argmax())
        wall = np.quantile(sample[:, axis], (middle - first) / (stop - first), method="lower")
        below = sample[:, axis] <= wall
        lower, upper = region.copy(), region.copy()
        lower[1, axis] = upper[0, axis] = wall
        plan.axes[middle - 1], plan.walls[middle - 1] = axis, wall
        plan.sides[middle - 1] = (
            divide(sample[below], lower, first, middle),
            # Ties can leave nothing above the wall; any further walls then do.
            divide(sample[:1] if below.all() else sample[~below], upper, middle, stop),
        )
        return middle - 1

    size = min(len(points), _SAMPLE_PER_CELL * cells)
    sample = points[np.random.default_rng(0).integers(len(points), size=size)] * scale
    divide(sample, np.repeat([[-np.inf], [np.inf]], points.shape[1], axis=1), 0, cells)
    return plan


def split_rows(
    points: np.ndarray, first_row: int, scale: float, plan: Partition
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each cell, its scaled points (m, d) among these, and their int32 rows (m,)."""
    points = points.view()
    points.flags.writeable = False  # one compilation serves writable and read-only input
    cells, counts = np.empty(len(points), np.int32), np.zeros(len(plan.regions), np.int64)
    _locate(points, scale, plan, cells, counts)
    stops = counts.cumsum()
    grouped, rows = np.empty(points.shape), np.empty(len(points), np.int32)
    _group(points, first_row, scale, cells, stops - counts, grouped, rows)
    return list(zip(np.split(grouped, stops[:-1]), np.split(rows, stops[:-1]), strict=True))


@kernel
def _locate(
    points: np.ndarray, scale: float, plan: Partition, cells: np.ndarray, counts: np.ndarray
) -> None:
    for point in range(len(points)):
        at = len(counts) // 2 - 1  # the first wall, or ~0 if there is one cell
        while at >= 0:
            at = plan.sides[at, np.int64(points[point, plan.axes[at]] * scale > plan.walls[at])]
        cells[point] = ~at
        counts[~at] += 1


@kernel
def _group(
    points: np.ndarray,
    first_row: int,
    scale: float,
    cells: np.ndarray,
    cursors: np.ndarray,
    grouped: np.ndarray,
    rows: np.ndarray,
) -> None:
    for point in range(len(points)):
        at = np.uint32(cursors[cells[point]])
        cursors[cells[point]] += 1
        rows[at] = first_row + point
        for axis in range(points.shape[1]):
            grouped[at, axis] = points[point, axis] * scale
