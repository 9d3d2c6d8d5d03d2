"""A user's labelled recordings as training sequences, and their division by recording."""

from typing import Any

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.columns import Header
from prisim.pulses.fields import RECORDING_KEYS
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.reader import read_columns
from prisim.pulses.recording import Recordings
from prisim.pulses.sequences import MAX_LENGTH, MIN_LENGTH, Sequences
from prisim.tables.table import column_key

MAX_CLASSES = 100
MAX_INTERVALS = 2 * 10**9
RATES = ("missing_rate", "spurious_rate")
RECORDING_ID = "recording_id"


def open_labelled(source: Any, layout: PulseLayout) -> Header:
    return Header(source, layout, ["modulation"])


def read_labelled(
    source: Any, recording_column: str, length: int, layout: PulseLayout = BY_NAME
) -> pl.DataFrame:
    """Rows of `sequence_id`, `recording`, `modulation`, `pri_us` and the two rates, if known.

    A row's list of intervals or times is one sequence. A recording with a row for each pulse is
    cut into sequences of `length` intervals.
    """
    header = open_labelled(source, layout)
    table, time = header.table, header.require_time()
    modulation = header.named.get("label") or table.require("modulation")
    unit = _find_unit_of_split(header, recording_column)
    keys = list(dict.fromkeys([*header.find_recording_keys(), unit, modulation]))
    recordings = read_columns(header, time, [], None, keys, modulation)
    in_lists = time.name in table.list_columns
    owners, sequences = _cut(recordings, None if in_lists else length)
    assert recordings.keys is not None
    classes = recordings.keys[modulation]
    if classes.n_unique() > MAX_CLASSES:
        raise InputError(f"{table.source} has over {MAX_CLASSES} values in {modulation!r}.")
    given = [rate for rate in RATES if in_lists and layout.recording is None and table.find(rate)]
    rates = table.read(given) if given else pl.DataFrame()
    rows = {
        "recording": recordings.keys[unit].cast(pl.String).gather(owners),
        "modulation": classes.gather(owners),
        "pri_us": pl.Series(sequences.to_lists()),
    }
    return pl.DataFrame({"sequence_id": np.arange(len(owners))} | rows).with_columns(
        pl.lit(rates[rate] if rate in given else None).cast(pl.Float64).alias(rate)
        for rate in RATES
    )


def _find_unit_of_split(header: Header, asked: str) -> str:
    """The column whose groups must stay on one side of every split."""
    name = header.named.get("recording") or header.table.find(asked)
    if not name and asked == RECORDING_ID:
        # Sequences that share a recording look alike, so their own ids would leak across a split.
        wider = [n for n in header.find_recording_keys() if column_key(n) != RECORDING_KEYS[0]]
        name = wider[-1] if wider else None
    if not name:
        raise InputError(
            f"{header.table.source} has no column {asked!r}. Sequences of one recording must not "
            "fall on both sides of a split: name the column that tells recordings apart with "
            "--recording-column or data.recording_column (sequence_id, if no two sequences share "
            "a recording)."
        )
    return name


def _cut(recordings: Recordings, length: int | None) -> tuple[np.ndarray, Sequences]:
    """Each sequence's recording, and the sequences. A recording under `length` stays whole."""
    if recordings.ends[-1] > MAX_INTERVALS:
        raise InputError(
            f"{recordings.table.source} has over {MAX_INTERVALS:,} intervals. Use a part of it."
        )
    owners, sequences = [], []
    for recording in recordings:
        pri_us = recording.require_precision(recording.pri_us)
        width = min(length or len(pri_us), len(pri_us))
        if not MIN_LENGTH <= width <= MAX_LENGTH:
            raise InputError(
                f"{recording} has {width:,} intervals; a sequence must hold {MIN_LENGTH} to "
                f"{MAX_LENGTH:,}."
            )
        for start in range(0, len(pri_us) - width + 1, width):
            owners.append(recording.index)
            sequences.append(pri_us[start : start + width])
    return np.array(owners), Sequences.of(sequences)


def split_by_recording(
    rows: pl.DataFrame, shares: dict[str, float], rng: np.random.Generator
) -> dict[str, pl.DataFrame]:
    """Deal whole recordings, class by class, to the splits of `shares`; `train` gets the rest."""
    rarity = pl.col("recording").n_unique().over("modulation")
    # A recording with several modulations is dealt with its rarest.
    strata = (
        rows.select("recording", "modulation", rarity=rarity)
        # In capitals, since the deal must stay that of stored models: it tells what they never saw.
        .sort("rarity", pl.col("modulation").str.to_uppercase(), "recording")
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
