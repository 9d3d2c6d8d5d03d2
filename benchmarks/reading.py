"""`prisim.read_pulses` beside Polars's own readers: python -m benchmarks.reading"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from prisim.api.pulses import read_pulses

EPOCH_NS = 1_800_000_000 * 10**9


def pulses(count):
    rng = np.random.default_rng(0)
    return pl.DataFrame(
        {
            "toa_us": rng.exponential(20, count).cumsum().round(3),
            "rf_mhz": rng.uniform(2000, 12000, count).round(2),
            "pw_us": rng.uniform(0.5, 50, count).round(3),
            "aoa_deg": rng.uniform(0, 360, count).round(2),
            "amplitude_db": rng.uniform(-90, -30, count).round(1),
        }
    )


def in_epoch_ns(frame):
    toa_ns = (pl.col("toa_us") * 1000).round().cast(pl.Int64) + EPOCH_NS
    return frame.select(toa_ns.alias("TOA (ns)"), pl.exclude("toa_us"))


def text(**options):
    return partial(pl.DataFrame.write_csv, **options), partial(pl.read_csv, **options)


PARQUET = pl.DataFrame.write_parquet, pl.read_parquet
# The frame that is saved, its writer, and Polars's reader.
CASES = {
    "CSV": (pl.DataFrame.clone, *text()),
    "CSV, epoch nanoseconds": (in_epoch_ns, *text()),
    "Text, spaces": (pl.DataFrame.clone, *text(separator=" ")),
    "Text, decimal commas": (pl.DataFrame.clone, *text(separator=";", decimal_comma=True)),
    "Parquet": (pl.DataFrame.clone, *PARQUET),
    "Parquet, epoch nanoseconds": (in_epoch_ns, *PARQUET),
}


def save(case, count, path):
    shape, write, _ = CASES[case]
    write(shape(pulses(count)), path)


def peak_mib():
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def measure(read, path, clock):
    """The best of three in seconds, and the memory that the first added at its peak."""
    before, seconds, peaks = peak_mib(), [], []
    for _ in range(3):
        started = clock()
        read(path)
        seconds.append(clock() - started)
        peaks.append(peak_mib() - before)
    return min(seconds), peaks[0]


def apart(function, *arguments):
    """In a process of its own, so that the peak of memory is its own too."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pulses", type=int, default=10**7)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter

    print(f"{f'{options.pulses:,} pulses':<28}{'prisim':>20}{'Polars':>20}  time ratio")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "pulses"
        for case, (_, _, polars_read) in CASES.items():
            apart(save, case, options.pulses, path)
            ours, theirs = (apart(measure, r, path, clock) for r in (read_pulses, polars_read))
            shown = "".join(f"{seconds:>8.3f} s{mib:>6,.0f} MiB" for seconds, mib in (ours, theirs))
            print(f"{case:<28}{shown}{ours[0] / theirs[0]:>11.2f}×")


if __name__ == "__main__":
    main()
