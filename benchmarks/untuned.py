"""Inputs unlike those that prisim was tuned on."""

import h5py
import numpy as np
import polars as pl

SCENARIO = {"name": "field", "length": {"log_uniform": [90, 3000]}}
HEADERS = {"toa_us": "TOA (us)", "rf_mhz": "RF(MHz)", "pw_us": "PW [us]", "aoa_deg": "DOA (deg)"}


def points(kind, count):
    rng = np.random.default_rng(8)
    if kind == "skewed":
        return rng.lognormal(0, [1, 2, 3], (count, 3))
    if kind == "tied":
        return np.round(rng.normal(0, 30, (count, 3)))
    centres = rng.normal(0, 3, (30, 8))
    return centres[rng.integers(30, size=count)] + rng.normal(size=(count, 8))


def pulses(count, emitters=9, seed=8):
    """Staggered emitters of very unequal rates, from a receiver that rounds."""
    rng, noise = np.random.default_rng(8), np.random.default_rng(seed)
    pri_us = np.geomspace(300, 6000, emitters)
    parts = []
    for base_us, share in zip(pri_us, 1 / pri_us / np.sum(1 / pri_us), strict=True):
        size = round(count * share)
        intervals = np.resize(base_us * rng.uniform(0.8, 1.2, 5), size)
        columns = {
            "toa_us": np.round(np.cumsum(intervals) + noise.normal(0, 0.05, size), 3),
            "rf_mhz": np.round(rng.uniform(2700, 3400) + noise.normal(0, 0.4, size), 1),
            "pw_us": np.round(rng.uniform(1, 30) * noise.normal(1, 0.01, size), 2),
            "aoa_deg": np.round(rng.uniform(-170, 170) + noise.normal(0, 0.7, size), 1),
        }
        parts.append(pl.DataFrame(columns))
    return pl.concat(parts).sort("toa_us")


def write_pulses(path, frame):
    """By its suffix; with none, a folder of files of 500 rows."""
    if path.suffix == ".csv":
        frame.rename(HEADERS).write_csv(path)
    elif path.suffix == ".parquet":
        frame.write_parquet(path)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update({column.name: column.to_numpy() for column in frame})
    else:
        path.mkdir()
        for number, part in enumerate(frame.iter_slices(500)):
            part.write_parquet(path / f"{number:06d}.parquet")
    return path
