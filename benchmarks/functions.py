"""The public functions, each beside its peer. A case takes a size and gives both as calls."""

from functools import partial

import numpy as np
import polars as pl

import prisim
from benchmarks import untuned
from benchmarks.numpy_simulator import simulate_one
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location


def simulate_on_one_core(count, folder):
    recipe, rng = Recipe(per_class=count // 7, seed=8), np.random.default_rng(8)
    return (
        lambda: [len(recipe.shard(index)) for index in range(recipe.shard_count)],
        lambda: [len(simulate_one(rng, name)) for name in recipe.scenario.classes * (count // 7)],
    )


def simulate(count, folder):
    ours = partial(prisim.simulate, untuned.SCENARIO, per_class=count // 7, seed=8)
    values = len(ours()["pri_us"].combine_chunks().values)
    return ours, partial(np.random.default_rng(8).random, values, np.float32)


def stored(read, count, folder):
    recipe = Recipe(scenario=untuned.SCENARIO, per_class=count // 7)
    write_datasets({Location.of(folder): recipe})
    return partial(read, folder), partial(pl.read_parquet, folder / "*.parquet")


def judged(function, count, folder):
    import torch

    from benchmarks.training import BATCH, eager_cnn

    rows = prisim.simulate(untuned.SCENARIO, per_class=count // 7, seed=8)["pri_us"].to_numpy()
    module, batch = eager_cnn().eval(), torch.rand(BATCH, 1, 1000)

    @torch.inference_mode()
    def eager():
        for start in range(0, len(rows), BATCH):
            module(batch[: len(rows) - start])

    return partial(getattr(prisim, function), rows), eager


def linkage(method, kind, count, folder):
    import quitefastmst

    points = untuned.points(kind, count)
    return partial(prisim.linkage, points, method), partial(quitefastmst.mst_euclid, points)


def average_linkage(count, folder):
    import fastcluster

    points = untuned.points("skewed", count)
    return tuple(partial(each.linkage, points, "average") for each in (prisim, fastcluster))


def cut(count, folder):
    from scipy.cluster.hierarchy import fcluster

    tree = prisim.linkage(untuned.points("wide", count)[:, :3])
    return partial(prisim.cut, tree, n_clusters=30), partial(fcluster, tree, 30, "maxclust")


def read_pulses(name, count, folder):
    import h5py

    def read_hdf5(path):
        with h5py.File(path) as file:
            return [column[:] for column in file.values()]

    path = untuned.write_pulses(folder / name, untuned.pulses(count))
    plain = {".csv": pl.read_csv, ".h5": read_hdf5}.get(path.suffix, pl.read_parquet)
    return partial(prisim.read_pulses, path), partial(plain, path)


def sort_pulses(count, folder):
    from sklearn.cluster import HDBSCAN
    from sklearn.preprocessing import scale

    pulses = untuned.pulses(count)
    columns = scale(pulses.select("rf_mhz", pl.col("pw_us").log(), "aoa_deg").to_numpy())
    peer = HDBSCAN(min_cluster_size=30, copy=False)
    return partial(prisim.sort_pulses, pulses), partial(peer.fit, columns)


def _load(folder):
    return prisim.load(folder).collect()


def _iterate(folder):
    return sum(1 for _ in prisim.ShardDataset(folder))


MST = "quitefastmst"
# Name, case, what the size counts, the small and the usual size, and the peer.
CASES = [
    ("`simulate`, `paper`, one core", simulate_on_one_core, "sequences", 70, 7000, "NumPy"),
    ("`simulate`", simulate, "sequences", 70, 14_000, "Drawing as many floats"),
    ("`load`", partial(stored, _load), "sequences", 70, 14_000, "Polars"),
    ("`ShardDataset`", partial(stored, _iterate), "sequences", 70, 14_000, "Polars"),
    ("`classify`", partial(judged, "classify"), "sequences", 7, 3500, "Eager `cnn`"),
    ("`estimate`", partial(judged, "estimate"), "sequences", 7, 3500, "Eager `cnn`"),
    ("`linkage`, skewed", partial(linkage, "single", "skewed"), "points", 1000, 10**5, MST),
    ("`linkage`, tied", partial(linkage, "single", "tied"), "points", 1000, 10**5, MST),
    ("`linkage`, 8 columns", partial(linkage, "single", "wide"), "points", 1000, 20_000, MST),
    ("Complete, skewed", partial(linkage, "complete", "skewed"), "points", 1000, 10**5, MST),
    ("Ward, tied", partial(linkage, "ward", "tied"), "points", 1000, 10**5, MST),
    ("Average, skewed", average_linkage, "points", 300, 2000, "fastcluster"),
    ("`cut`", cut, "points", 1000, 10**5, "SciPy"),
    ("`read_pulses`, CSV", partial(read_pulses, "a.csv"), "pulses", 1000, 10**6, "Polars"),
    ("`read_pulses`, Parquet", partial(read_pulses, "a.parquet"), "pulses", 1000, 10**6, "Polars"),
    ("`read_pulses`, HDF5", partial(read_pulses, "a.h5"), "pulses", 1000, 10**6, "h5py"),
    ("`read_pulses`, small files", partial(read_pulses, "a"), "pulses", 1000, 10**5, "Polars"),
    ("`sort_pulses`", sort_pulses, "pulses", 1000, 10**4, "HDBSCAN"),
]
