"""Time `prisim.linkage` beside its peers: python -m benchmarks.linkage [SECTION ...]

Needs the `bench` extra. ParChain (github.com/yushangdi/ParChain-HAC) is timed if `--parchain`
names its `linkage` program. Every result is checked against the peer's.
"""

import argparse
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.linkage_data import KINDS, make_points
from prisim.clustering.engine.solving import solve, warm_up
from prisim.clustering.linkage import METHODS, linkage

# Method: (points, ParChain's name for it, its faster cache size, the speed-up aimed at).
PARCHAIN_CASES = {
    "complete": (10**6, "complete", 1, 4),
    "ward": (10**6, "ward", 1, 2),
    "average": (10**5, "avg", 32, 1),
}


RAY_CASES = (
    ("single", 10**6),
    ("single", 10**7),
    ("average", 10**5),
    ("average", 2 * 10**5),
    ("complete", 10**6),
    ("ward", 10**6),
)


def fastest(function: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - started)
    return min(times), result


def show(case: str, ours: float, peer: str, theirs: float, target: float) -> None:
    verdict = "met" if theirs / ours >= target else "MISSED"
    print(
        f"{case:34} {ours:7.3f} s   {peer:14} {theirs:7.3f} s   "
        f"{theirs / ours:6.2f}× (target {target:.2g}×: {verdict})",
        flush=True,
    )


def cases(
    options: argparse.Namespace, count: int, *widths: int
) -> Iterator[tuple[str, np.ndarray]]:
    for width in widths:
        for kind in options.data:
            if kind != "mixture" or width == 3:
                yield f"{kind} {count:,}×{width}", make_points(kind, count, width)


def single(options: argparse.Namespace) -> None:
    import quitefastmst

    for name, points in cases(options, 10**6, 2, 3, 5):
        ours, tree = fastest(partial(linkage, points), 3)
        theirs, (lengths, _) = fastest(partial(quitefastmst.mst_euclid, points), 3)
        np.testing.assert_allclose(tree[:, 2], lengths, rtol=1e-9)
        show(f"single {name}", ours, "quitefastmst", theirs, 1)


def parchain(options: argparse.Namespace) -> None:
    for method in options.methods:
        if method not in PARCHAIN_CASES:
            continue
        count, their_name, cache_size, target = PARCHAIN_CASES[method]
        for name, points in cases(options, count, 3):
            ours, tree = fastest(partial(linkage, points, method), 1)
            if not options.parchain:
                print(f"{method} {name}: {ours:.3f} s (give --parchain to compare)")
                continue
            with tempfile.TemporaryDirectory() as folder:
                np.savetxt(path := Path(folder, "points.txt"), points)
                command = [options.parchain, "-method", their_name, "-cachesize", cache_size]
                output = subprocess.check_output(map(str, [*command, "-d", 3, path]), text=True)
            found = dict(re.findall(r"(clustering|Cost): (\S+)", output))
            np.testing.assert_allclose(tree[:, 2].sum(), float(found["Cost"]), rtol=1e-6)
            show(f"{method} {name}", ours, "ParChain", float(found["clustering"]), target)


def small(options: argparse.Namespace) -> None:
    import fastcluster
    from scipy.cluster import hierarchy

    for method in options.methods:
        modes = [fastcluster.linkage]
        if method in ("single", "ward"):
            modes.append(fastcluster.linkage_vector)
        for name, points in cases(options, 20_000, 3):
            ours, tree = fastest(partial(linkage, points, method), 1)
            theirs, expected = fastest(partial(hierarchy.linkage, points, method), 1)
            np.testing.assert_allclose(tree[:, 2], expected[:, 2], rtol=1e-9)
            show(f"{method} {name}", ours, "SciPy", theirs, 10)
            theirs = min(fastest(partial(mode, points, method), 1)[0] for mode in modes)
            show(f"{method} {name}", ours, "fastcluster", theirs, 2)


def line(options: argparse.Namespace) -> None:
    for name, points in cases(options, 10**7, 1):
        ours, _ = fastest(partial(linkage, points), 3)
        theirs, _ = fastest(partial(np.argsort, points[:, 0], kind="stable"), 3)
        show(f"single {name}", ours, "stable argsort", theirs, 1 / 3)
        ours, _ = fastest(partial(linkage, points, "complete"), 1)
        show(f"complete {name}", ours, "allowed", 30, 1)


@contextmanager
def watching_memory(case: str, measure: Callable[[], int]) -> Iterator[None]:
    """Print the time taken, and the greatest of `measure()`, sampled every 20 ms."""
    samples, done = [measure()], threading.Event()

    def watch() -> None:
        while not done.wait(0.02):
            samples.append(measure())

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    yield
    done.set()
    seconds = time.perf_counter() - started
    print(f"{case:34} {seconds:7.3f} s   peak {max(samples) / 1e9:.2f} GB", flush=True)


def _cluster_file(case: str, path: Path, method: str) -> None:
    points = np.load(path)
    with watching_memory(case, lambda: psutil.Process().memory_info().rss):
        linkage(points, method)


def memory(options: argparse.Namespace) -> None:
    """Each in a new process, whose whole resident memory counts. The target is 4 GB."""
    for name, points in cases(options, 10**7, 3):
        for method in (each for each in options.methods if each in ("single", "complete")):
            with (
                tempfile.TemporaryDirectory() as folder,
                ProcessPoolExecutor(1, get_context("spawn")) as pool,
            ):
                np.save(path := Path(folder, "points.npy"), points)
                pool.submit(_cluster_file, f"{method} {name}", path, method).result()


def ray(options: argparse.Namespace) -> None:
    """One thread to a worker. The clock starts once the workers have loaded their kernels."""
    from prisim.distributed.connect import connected

    with connected():
        from prisim.distributed.linkage import ray_team

        for method, count in (case for case in RAY_CASES if case[0] in options.methods):
            for name, points in cases(options, count, 3):
                here, expected = fastest(partial(linkage, points, method), 2)
                seconds = []
                for workers in 1, 2:
                    with ray_team(method, workers, threads=1) as team:
                        taken, (tree, work) = fastest(partial(solve, points, method, team), 2)
                    np.testing.assert_array_equal(tree, expected)
                    seconds.append(taken)
                target = " (target 1.6×)" if method in ("single", "average") else ""
                print(
                    f"{method + ' ' + name:34} in process {here:.2f} s   1 worker "
                    f"{seconds[0]:.2f} s   2 workers {seconds[1]:.2f} s   "
                    f"{seconds[0] / seconds[1]:.2f}×{target}   "
                    f"busier worker {max(work) / sum(work):.1%} (target 65%)",
                    flush=True,
                )


def huge(options: argparse.Namespace) -> None:
    """Memory is the resident total of the driver and all of Ray's processes."""
    from prisim.distributed.connect import connected

    with connected():
        from prisim.distributed.linkage import linkage_on_ray

        def resident() -> int:
            total = 0
            for process in [psutil.Process(), *psutil.Process().children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    total += process.memory_info().rss
            return total

        for name, points in cases(options, 5 * 10**7, 3):
            with watching_memory(f"single {name} on Ray", resident):
                size = linkage_on_ray(points, "single", "euclidean", workers=2)[0][-1, 3]
            assert size == len(points)


def main() -> None:
    sections = {each.__name__: each for each in (single, parchain, small, line, memory, ray, huge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"default: all of {', '.join(sections)}")
    parser.add_argument("--data", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--parchain", type=Path, help="path of ParChain's hac/linkage program")
    options = parser.parse_args()
    for method in METHODS:
        warm_up(method)
    for section in options.sections or sections:
        sections[section](options)


if __name__ == "__main__":
    main()
