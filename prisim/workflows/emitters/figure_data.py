"""The little that a report of sorted pulses needs, so that it can be drawn without the file."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from prisim.report.analysis import AXES, MOST_DRAWN
from prisim.report.clustering import SAMPLE
from prisim.runs.run import Run
from prisim.storage import parquet

INTERVALS = "figures/intervals.parquet"
SAMPLE_ROWS = 8000
LEAST_SHOWN = 100  # pulses of each emitter, so that a faint one is seen
INTERVALS_KEPT = 20_000


def store_sample(run: Run, pulses: pl.DataFrame, labels: np.ndarray) -> None:
    sizes = np.bincount(labels + 1).clip(1)
    chances = np.maximum(SAMPLE_ROWS / len(labels), LEAST_SHOWN / sizes)
    drawn = np.random.default_rng(0).random(len(labels)) < chances[labels + 1]
    sample = pulses.select(name for name in AXES if name in pulses).with_columns(emitter=labels)
    (run.folder / SAMPLE).write(parquet.encode(sample.filter(drawn).to_arrow()))


def store_intervals(run: Run, pri_us: Mapping[int, np.ndarray]) -> None:
    shown = list(pri_us)[:MOST_DRAWN]
    intervals = pl.DataFrame(
        {"emitter": shown, "pri_us": [pl.Series(pri_us[each][:INTERVALS_KEPT]) for each in shown]},
        {"emitter": pl.Int64, "pri_us": pl.List(pl.Float32)},
    )
    (run.folder / INTERVALS).write(parquet.encode(intervals.to_arrow()))
