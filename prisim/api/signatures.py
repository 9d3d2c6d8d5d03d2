"""Signatures of the recordings that users give: files, or tables in memory."""

import logging
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prisim.api.sorting import count_emitters
from prisim.emitters.identification.signature import Signature, signature_of
from prisim.errors import InputError
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import FINER_TIMES, too_coarse
from prisim.pulses.recording import read_recordings
from prisim.pulses.rows import NO_LABEL
from prisim.tables.cells import listed

LABEL = "emitter"
RECORDING = "recording_id"

Source = str | os.PathLike[str] | pl.DataFrame
"""A pulse file, or a table with `toa_us` and perhaps `rf_mhz` and `pw_us`."""
Sources = Source | Sequence[Source]

logger = logging.getLogger("prisim")


class Origin(NamedTuple):
    file: str
    recording: str | None

    def __str__(self) -> str:
        return self.file if self.recording is None else f"{self.file}, recording {self.recording}"


class Read(NamedTuple):
    origin: Origin
    label: str | None
    """The emitter, if the source says."""
    signature: Signature


def read_signatures(
    sources: Sources, emitter: str | int | None, layout: Mapping[str, Any]
) -> list[Read]:
    """One for each recording. `emitter` keeps only the pulses with that label."""
    several: Sequence[Any] = sources if isinstance(sources, list | tuple) else [sources]
    if not several:
        raise InputError("Give at least one recording.")
    options = PulseLayout(**{key: str(each) for key, each in layout.items() if each is not None})
    found: list[Read] = []
    for number, source in enumerate(several):
        is_file = isinstance(source, str | os.PathLike)
        name = os.fsencode(source).decode(errors="replace") if is_file else f"table {number}"
        before = len(found)
        for recording, pulses, step_us in (
            _of_file(source, options) if is_file else _of_table(name, source)
        ):
            if emitter is not None:
                if LABEL not in pulses.columns:
                    raise InputError(f"{name} has no labels for --emitter. Give --label-column.")
                pulses = pulses.filter(pl.col(LABEL).cast(pl.String) == str(emitter))
                if pulses.is_empty():
                    continue
            found.append(_measure(Origin(name, recording), pulses, step_us))
        if len(found) == before:
            raise InputError(
                f"{name} has no pulses{'' if emitter is None else f' labelled {emitter}'}."
            )
        for field in {"rf", "pw"}.intersection(pulses.columns):
            logger.warning("%s: without its unit, %s is left out.", name, field.upper())
    return found


def several_emitters(where: object, labels: Sequence[str]) -> InputError:
    return InputError(
        f"{where} holds pulses labelled as {len(labels):,} emitters: {listed(list(labels))}. "
        "Choose one with --emitter. If they are one, give --label-column none."
    )


_Recordings = Iterator[tuple[str | None, pl.DataFrame, float]]


def _of_file(path: Any, layout: PulseLayout) -> _Recordings:
    for name, (rows, pulses, step_us) in read_recordings(path, layout):
        labelled = pulses if rows.labels is None else pulses.with_columns(rows.labels.alias(LABEL))
        yield name, labelled, step_us


def _of_table(name: str, table: Any) -> _Recordings:
    numbers = [pl.col("toa_us"), pl.col("^(rf_mhz|pw_us)$")]
    try:
        given = pl.DataFrame(table)
        pulses = given.with_columns(column.cast(pl.Float64) for column in numbers)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise InputError(f"{name} must be a path, or a table of numbers with toa_us.") from None
    for column in pulses.select(numbers):
        for row in np.flatnonzero(~np.isfinite(column.to_numpy()))[:1]:
            raise InputError(f"{name}: {column.name} is not a finite number in row {row}.")
    parts = pulses.partition_by(RECORDING) if RECORDING in pulses.columns else [pulses]
    for part in parts:
        part = part.sort("toa_us", maintain_order=True)
        latest = np.abs(part["toa_us"].to_numpy()).max(initial=0)
        step_us = np.spacing(np.float32(latest) if given["toa_us"].dtype == pl.Float32 else latest)
        yield str(part[RECORDING][0]) if len(parts) > 1 else None, part, float(step_us)


def _measure(origin: Origin, pulses: pl.DataFrame, time_step_us: float) -> Read:
    labels = []
    if LABEL in pulses.columns:
        distinct = pulses[LABEL].drop_nulls().unique().sort().cast(pl.String)
        labels = [label for label in distinct if label != str(NO_LABEL)]
    if len(labels) > 1:
        raise several_emitters(origin, labels)
    toa_us, rf_mhz, pw_us = (
        pulses[name].to_numpy() if name in pulses.columns else None
        for name in ("toa_us", "rf_mhz", "pw_us")
    )
    assert toa_us is not None
    if too_coarse(np.diff(toa_us), time_step_us):
        raise InputError(
            f"{origin}: times rounded to steps of {time_step_us:.3g} µs cannot carry a signature. "
            + FINER_TIMES
        )
    try:
        signature = signature_of(toa_us, rf_mhz, pw_us, time_step_us)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    if not labels and (count := count_emitters(pulses)) > 1:
        raise InputError(
            f"{origin} holds {count} emitters. Separate them with `prisim analyze`. If they are "
            "one radar's modes, give them all one label, in a column `emitter`."
        )
    return Read(origin, labels[0] if labels else None, signature)
