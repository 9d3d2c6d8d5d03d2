"""The signatures of the recordings that users give, as files or as frames."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prisim.emitters.identification.signature import Signature, measure_signature
from prisim.emitters.sorting.single_emitter import require_single_emitter
from prisim.errors import InputError, logger
from prisim.pulses.fields import PW, RF, STABLE_MEASURES
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import read_recordings
from prisim.pulses.recording import NO_LABEL, Recording
from prisim.tables.cells import listed
from prisim.tables.frame_table import FrameTable
from prisim.tables.registry import is_path

IF_MODES = "give them all one label, in a column `emitter`"
NO_LEVELS = (
    "No PRI levels were found, so it can tell a type but hardly a copy. "
    "If it holds several emitters, separate them first with `prisim analyze`."
)


class Origin(NamedTuple):
    file: str
    recording: str | None

    def __str__(self) -> str:
        return self.file if self.recording is None else f"{self.file}, recording {self.recording}"


class Intercept(NamedTuple):
    origin: Origin
    label: str | None
    """The emitter, if the source says."""
    signature: Signature


def read_signatures(
    sources: Any, emitter: str | int | None, layout: PulseLayout
) -> list[Intercept]:
    """One for each recording. `emitter` keeps only the pulses with that label."""
    several = sources if isinstance(sources, list | tuple) else [sources]
    if not several:
        raise InputError("Give at least one recording.")
    found: list[Intercept] = []
    for number, source in enumerate(several):
        if is_path(source):
            name = os.fsencode(source).decode(errors="replace")
        else:
            source = FrameTable(source, name := f"table {number}")
        if not (own := list(_measure_source(source, name, emitter, layout))):
            raise InputError(f"{name} has no pulses labelled {emitter}.")
        found += own
    return found


def require_one_label(origin: object, labels: Sequence[str]) -> None:
    if len(labels) > 1:
        raise InputError(
            f"{origin} holds pulses labelled as {len(labels):,} emitters: {listed(labels)}. "
            f"Choose one with --emitter. If they are one radar's modes, {IF_MODES}."
        )


def _measure_source(
    source: Any, name: str, emitter: str | int | None, layout: PulseLayout
) -> Iterator[Intercept]:
    recordings = read_recordings(source, layout, STABLE_MEASURES)
    if emitter is not None and recordings.labels is None:
        raise InputError(f"{name} has no labels for --emitter. Give --label-column.")
    for field in (RF, PW):
        if field.bare_name in recordings.measures:
            logger.warning("%s: without its unit, %s is left out.", name, field.key.upper())
    for recording in recordings:
        pulses, labels = recording.pulses, recording.labels
        if emitter is not None and labels is not None:
            own = labels.cast(pl.String) == str(emitter)
            pulses, labels = pulses.filter(own), labels.filter(own)
        if len(pulses):
            origin = Origin(name, recording.name if len(recordings) > 1 else layout.recording)
            yield _measure(origin, recording, pulses, labels)


def _measure(
    origin: Origin, recording: Recording, pulses: pl.DataFrame, labels: pl.Series | None
) -> Intercept:
    distinct = [] if labels is None else labels.drop_nulls().unique().sort().to_list()
    names = [str(label) for label in distinct if str(label) != str(NO_LABEL)]
    require_one_label(origin, names)
    toa_us = pulses["toa_us"].to_numpy()
    recording.require_precision(np.diff(toa_us))
    rf_mhz, pw_us = (pulses[f.name].to_numpy() if f.name in pulses else None for f in (RF, PW))
    try:
        signature = measure_signature(toa_us, rf_mhz, pw_us, recording.time_step_us)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    if not names:
        require_single_emitter(pulses, origin, IF_MODES)
    return Intercept(origin, names[0] if names else None, signature)
