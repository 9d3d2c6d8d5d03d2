"""Simulation of scenario `paper`, beside plain NumPy: python -m benchmarks.simulation"""

import argparse
import tempfile
import threading
import time
from contextlib import suppress
from functools import partial

import numpy as np
import psutil

import prisim
from benchmarks.numpy_simulator import simulate_one
from prisim.distributed.connect import connected
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location


def rate(work, sequences):
    """Sequences per second: the best of three, after a warm-up."""
    seconds = []
    for _ in range(4):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return sequences / min(seconds[1:])


def peak_memory(workers, until, peaks):
    """Sample the summed resident memory of the actors and of this process."""
    watched = {psutil.Process()}
    while not until.wait(0.25):
        with suppress(psutil.Error):
            # Searching for the actors is slow enough to show in the timing, so it stops.
            if len(watched) <= workers:
                children = psutil.Process().children(recursive=True)
                watched |= {child for child in children if child.name().startswith("ray::Worker")}
            peaks.append(sum(process.memory_info().rss for process in watched))


def to_parquet(per_class, workers, parent):
    """Seconds from before the actors start until the manifest is written, and peak bytes."""
    from prisim.distributed.actors import map_on_actors
    from prisim.distributed.placement import Placement

    done, peaks = threading.Event(), []
    threading.Thread(target=peak_memory, args=(workers, done, peaks), daemon=True).start()
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        started = time.perf_counter()
        on_ray = partial(map_on_actors, placement=Placement(workers, 1))
        write_datasets({Location.of(folder): Recipe(per_class=per_class)}, on_ray)
        seconds = time.perf_counter() - started
        done.set()
    return seconds, max(peaks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--folder", help="where 4 GB of shards are written, then deleted")
    options = parser.parse_args()

    rng = np.random.default_rng(0)
    baseline = rate(
        lambda: [simulate_one(rng, m) is None for m in Recipe(per_class=1).scenario.classes * 1000],
        7000,
    )
    print(f"{'NumPy baseline, 1 core':<42}{baseline:>9,.0f} sequences/s")

    def show(label, speed, note=""):
        print(f"{label:<42}{speed:>9,.0f} sequences/s {speed / baseline:5.1f}×  {note}")

    recipe = Recipe(per_class=5120)
    show("prisim, 1 core", rate(lambda: [len(recipe.shard(i)) for i in range(10)], 7 * 5120))
    with connected("local"):
        to_parquet(1024, options.workers, options.folder)
        for per_class in (36_000, 143_000):
            seconds, peak = to_parquet(per_class, options.workers, options.folder)
            label = f"{7 * per_class:,} into Parquet, {options.workers} actors"
            show(label, 7 * per_class / seconds, f"peak {peak / 2**20:,.0f} MiB")
    show(
        "prisim.simulate, all cores",
        rate(lambda: prisim.simulate(per_class=5120, seed=0), 7 * 5120),
    )


if __name__ == "__main__":
    main()
