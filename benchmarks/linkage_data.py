"""The point sets of the linkage benchmarks."""

import numpy as np

from prisim.clustering.metrics import embed
from prisim.simulation.mixture import MixtureScenario, simulate_scene

KINDS = ("blobs", "uniform", "mixture")


def make_points(kind: str, count: int, width: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    if kind == "uniform":
        return rng.random((count, width))
    if kind == "blobs":
        points = rng.normal(size=(count, width))
        points += rng.uniform(0, 100, (12, width))[rng.integers(12, size=count)]
        return points
    per_second = len(simulate_scene(MixtureScenario(duration_s=1), 0, 0))
    scene = simulate_scene(MixtureScenario(duration_s=1.1 * count / per_second), 0, 0)
    assert len(scene) >= count
    columns = [scene[name].to_numpy()[:count] for name in ("rf_mhz", "pw_us", "aoa_deg")]
    return embed(np.column_stack(columns), "seuclidean")
