"""Time and peak memory of a whole clustering job: Parquet in; tree, labels and report out.

    python -m benchmarks.clustering_job                       # 5×10^7 pulses, on Ray and off it
    python -m benchmarks.clustering_job --points 1000000 --use-ray always

The pulses are one long `mixture` scene. Memory is the sum over the job's processes, Ray's
included, with shared pages counted once; that figure (PSS) exists only on Linux.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil
import pyarrow.parquet as pq

from benchmarks.measuring import family_bytes
from prisim.simulation.recipe import Recipe

SHARD_ROWS = 2_000_000


def write_pulses(folder: Path, count: int) -> None:
    def scene(duration_s: float) -> Recipe:
        return Recipe.model_validate(
            {"scenario": {"kind": "mixture", "duration_s": duration_s}, "scenes": 1}
        )

    pulses_per_s = len(scene(10).shard(0)) / 10
    pulses = scene(1.05 * count / pulses_per_s).shard(0).slice(0, count)
    folder.mkdir()
    for start in range(0, count, SHARD_ROWS):
        pq.write_table(pulses.slice(start, SHARD_ROWS), folder / f"{start:012d}.parquet")


def run_job(folder: Path, method: str, use_ray: str) -> str:
    spec = {"kind": "clustering", "data": "pulses", "method": method, "use_ray": use_ray}
    (folder / "job.yaml").write_text(json.dumps(spec))
    command = [sys.executable, "-m", "prisim", "run", "job.yaml", "--out", use_ray, "--json"]
    started, peak = time.perf_counter(), 0
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE) as job:
        while job.poll() is None:
            peak = max(peak, family_bytes(job))
            time.sleep(0.5)
        seconds = time.perf_counter() - started
        if job.returncode:
            sys.exit(job.returncode)
        result = json.load(job.stdout)
    return (
        f"{result['n_points']:,}×{len(result['columns'])} {method}, use_ray {use_ray}: "
        f"{seconds:.0f} s, peak {peak / 1e9:.1f} GB; {result['n_clusters']:,} groups, "
        f"{result['n_outliers']:,} outliers, V-measure {result['v_measure']:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--points", type=int, default=50_000_000)
    parser.add_argument("--method", default="single")
    parser.add_argument("--use-ray", nargs="+", default=["always", "never"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # In a process of its own, so that its memory is free again before the job starts.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_pulses, Path(scratch, "pulses"), arguments.points).result()
        for use_ray in arguments.use_ray:
            print(run_job(Path(scratch), arguments.method, use_ray), flush=True)


if __name__ == "__main__":
    main()
