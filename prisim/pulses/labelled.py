"""A user's labelled Parquet as sequences, and its division by recording."""

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.sequences import MAX_LENGTH, MIN_LENGTH
from prisim.pulses.vocabulary import pulse_vocabulary
from prisim.storage.location import Location
from prisim.tables.parquet_table import ParquetTable
from prisim.tables.registry import open_table

MAX_CLASSES = 100
MAX_INTERVALS = 2 * 10**9
RATES = ("missing_rate", "spurious_rate")


def read_labelled(file: Location, recording_column: str, length: int) -> pl.DataFrame:
    """Rows of `sequence_id`, `recording`, `modulation`, `pri_us` and the two rates, if known.

    The file has a row per sequence, with a list `pri_us`; or a row per pulse, with `toa_us`.
    Pulses are cut into sequences of at most `length` intervals.
    """
    table = open_table(file, pulse_vocabulary(["modulation"]))
    if not table.find(recording_column):
        raise InputError(
            f"{file} has no column {recording_column!r}. Sequences of one recording must not fall "
            "on both sides of a split: name the column that tells recordings apart in "
            "data.recording_column (sequence_id, if no two sequences share a recording)."
        )
    keys = ["modulation", recording_column]
    if isinstance(table, ParquetTable) and not table.find("toa_us"):
        rates = [rate for rate in RATES if table.find(rate)]
        rows = table.read(rates, keys=keys).with_columns(pri_us=_checked(table, file))
    else:
        rows = _cut(table.read(["toa_us"], keys=keys), keys, length, file)
    rows = rows.select(
        sequence_id=pl.int_range(pl.len()),
        recording=pl.col(recording_column).cast(pl.String),
        modulation=pl.col("modulation").cast(pl.String).str.strip_chars(),
        pri_us=pl.col("pri_us").cast(pl.List(pl.Float32)),
        **{r: (pl.col(r) if r in rows.columns else pl.lit(None)).cast(pl.Float64) for r in RATES},
    )
    # `cst` and `CST` are one class, under the name that our own models use.
    rows = rows.with_columns(pl.col("modulation").str.to_uppercase())
    if rows["modulation"].n_unique() > MAX_CLASSES:
        raise InputError(f"{file} has over {MAX_CLASSES} different values in `modulation`.")
    return rows


def _checked(table: ParquetTable, file: Location) -> pl.Series:
    lists, place = table.lists("pri_us")
    lengths = lists.list.len().fill_null(0)
    if lengths.cast(pl.Int64).sum() > MAX_INTERVALS:
        raise InputError(f"{file} has over {MAX_INTERVALS:,} intervals. Use a part of it.")
    sound = pl.element().is_between(0, float(np.finfo(np.float32).max)).fill_null(False)
    for wrong, problem in (
        (
            ~lengths.is_between(MIN_LENGTH, MAX_LENGTH),
            f"must hold {MIN_LENGTH} to {MAX_LENGTH:,} intervals",
        ),
        (
            ~lists.list.eval(sound).list.all(),
            "has an interval that is empty, negative or not finite",
        ),
    ):
        if wrong.any():
            raise InputError(f"{place(wrong.arg_true()[0])}: pri_us {problem}.")
    return lists


def _cut(pulses: pl.DataFrame, keys: list[str], length: int, file: Location) -> pl.DataFrame:
    """Each recording's intervals in whole windows; one that is shorter stays as it is."""
    recordings = pulses.group_by(keys, maintain_order=True).agg(
        pri_us=pl.col("toa_us").sort().diff(null_behavior="drop")
    )
    lengths = pl.col("pri_us").list.len()
    for label, recording in recordings.filter(lengths < MIN_LENGTH).select(keys).head(1).rows():
        raise InputError(
            f"{file}: {label!r} in recording {recording!r} has under {MIN_LENGTH + 1} pulses."
        )
    parts = []
    for *key, pri_us in zip(*recordings.get_columns(), strict=True):
        values = pri_us.to_numpy().astype(np.float32)
        width = min(length, len(values))
        windows = pl.Series("pri_us", values[: len(values) // width * width].reshape(-1, width))
        named = {name: pl.lit(str(value)) for name, value in zip(keys, key, strict=True)}
        parts.append(windows.cast(pl.List(pl.Float32)).to_frame().with_columns(**named))
    return pl.concat(parts)


def split_by_recording(
    rows: pl.DataFrame, shares: dict[str, float], rng: np.random.Generator
) -> dict[str, pl.DataFrame]:
    """Deal whole recordings, class by class, to the splits of `shares`; `train` gets the rest."""
    rarity = pl.col("recording").n_unique().over("modulation")
    # A recording with several modulations is dealt with its rarest.
    strata = (
        rows.select("recording", "modulation", rarity=rarity)
        .sort("rarity", "modulation", "recording")
        .unique("recording", keep="first", maintain_order=True)
    )
    dealt: dict[str, list[str]] = {split: [] for split in ("train", *shares)}
    for (label,), stratum in strata.group_by("modulation", maintain_order=True):
        recordings = stratum["recording"].gather(np.argsort(rng.random(len(stratum)))).to_list()
        for split, share in shares.items():
            taken = max(1, round(share * len(stratum)))
            dealt[split] += recordings[:taken]
            recordings = recordings[taken:]
        if not recordings:
            raise InputError(
                f"{label!r} has {len(stratum)} recording(s) of its own: too few to give training, "
                "validation and testing one each. Add recordings, or drop the class."
            )
        dealt["train"] += recordings
    # Shuffled, since training mixes rows only within a few shards.
    mixed = rows[np.argsort(rng.random(len(rows)))]
    return {split: mixed.filter(pl.col("recording").is_in(ids)) for split, ids in dealt.items()}
