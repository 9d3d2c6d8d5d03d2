"""Sorting beside HDBSCAN: python -m benchmarks.sorting [accuracy] [speed] [analyze]"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.cluster import HDBSCAN
from sklearn.metrics import v_measure_score
from sklearn.preprocessing import scale

import prisim
from benchmarks.measuring import best_of, call_cost, command_cost

# Changes to the scenario, and columns to sort without.
CONDITIONS = {
    "As it is": ({}, []),
    "5 MHz, 8% and 6° of noise": ({"rf_noise_mhz": 5, "pw_noise": 0.08, "aoa_noise_deg": 6}, []),
    "No noise": ({"rf_noise_mhz": 0, "pw_noise": 0, "aoa_noise_deg": 0}, []),
    "Half of the pulses are strays": ({"stray_rate": 1}, []),
    "A tenth as long": ({"duration_s": 0.1}, []),
    "No arrival times": ({}, ["toa_us"]),
    "No angle": ({}, ["aoa_deg"]),
    "No pulse width": ({}, ["pw_us"]),
    "No RF": ({}, ["rf_mhz"]),
    "RF alone": ({}, ["pw_us", "aoa_deg"]),
}


def hdbscan(pulses):
    columns = scale(pulses.select("rf_mhz", pl.col("pw_us").log(), "aoa_deg").to_numpy())
    return HDBSCAN(min_cluster_size=30, copy=False).fit_predict(columns)


def scenes(count, seed, **changes):
    table = prisim.simulate({"kind": "mixture"} | changes, scenes=count, seed=seed, split="test")
    return pl.DataFrame(table).partition_by("scene_id", include_key=False)


def long_scene(pulses, seed):
    per_second = len(scenes(1, seed, emitters=12)[0])
    return scenes(1, seed, emitters=12, duration_s=1.1 * pulses / per_second)[0].head(pulses)


def scored(name, sort, tables, without=()):
    found = [sort(table.drop("emitter", *without)) for table in tables]
    pairs = [
        (table["emitter"].to_numpy(), labels) for table, labels in zip(tables, found, strict=True)
    ]
    scores = [v_measure_score(*pair) for pair in pairs]
    right = sum(truth.max() == labels.max() for truth, labels in pairs)
    return f"| {name} | {np.mean(scores):.4f} | {min(scores):.3f} | {right} of {len(tables)} |"


def accuracy(options):
    print(
        "| Mixture | Mean V-measure | Worst scene | Number of emitters right |\n|---|---|---|---|"
    )
    for name, (changes, without) in CONDITIONS.items():
        tables = scenes(options.scenes, options.seed, **changes)
        print(scored(name, prisim.sort_pulses, tables, without), flush=True)
    if not options.no_peer:
        print(scored("HDBSCAN, as it is", hdbscan, scenes(options.scenes, options.seed)))


def speed(options):
    pulses = long_scene(options.pulses, options.seed)
    prisim.sort_pulses(pulses)  # loads the kernels
    ours, theirs = (
        best_of(partial(call_cost, partial(sort, pulses))).seconds
        for sort in (prisim.sort_pulses, hdbscan)
    )
    print(f"{len(pulses):,} pulses: {ours:.3g} s; HDBSCAN {theirs:.3g} s, {theirs / ours:.0f}×")


def analyze(options):
    pulses = long_scene(options.file_pulses, options.seed)
    with tempfile.TemporaryDirectory() as folder:
        pulses.write_csv(Path(folder, "pulses.csv"))
        command = [sys.executable, "-m", "prisim", "analyze", "pulses.csv", "--out"]
        # The first run may compile kernels.
        first, second = (command_cost([*command, out], folder) for out in ("first", "second"))
    print(
        f"analyze, {len(pulses):,} pulses of CSV: {second.seconds:.1f} s and "
        f"{second.peak_bytes / 1e9:.2f} GB; the first time, {first.seconds:.1f} s"
    )


def main():
    parts = {part.__name__: part for part in (accuracy, speed, analyze)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--seed", type=int, default=104)
    parser.add_argument("--scenes", type=int, default=50)
    parser.add_argument("--no-peer", action="store_true", help="Score without HDBSCAN.")
    parser.add_argument("--pulses", type=int, default=10**5, help="For speed.")
    parser.add_argument("--file-pulses", type=int, default=10**6, help="For analyze.")
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
