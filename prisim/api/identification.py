"""Enrolling emitters in a library, and telling which of them a recording is of."""

import logging
import math
import os
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prisim.data.pulse_files import read_pulse_file, too_coarse
from prisim.data.pulse_layout import PulseLayout
from prisim.data.storage import Location
from prisim.emitters.library import UNKNOWN, Enrolled, Enrolment, Library, checked_name
from prisim.emitters.matching import THRESHOLD, KnownEmitters, Match, modes_of
from prisim.emitters.signature import Signature, signature_of
from prisim.errors import InputError

# With fewer, copies of one type are often taken for each other.
ADVISED_RECORDINGS = 5

Path = str | os.PathLike[str]
Recording = Path | pl.DataFrame
"""A pulse file, or a frame with `toa_us` and perhaps `rf_mhz` and `pw_us`."""

logger = logging.getLogger("prisim")


def signature(recording: Recording, **layout: str | None) -> Signature:
    """A recording's mean RF and PW, PRI levels and λ. Keywords are those of `read_pulses`."""
    [read] = _read([recording], layout)
    return read.signature


def enroll(
    recordings: Recording | Sequence[Recording], name: str, library: Path, **layout: str | None
) -> dict[str, Any]:
    """Add recordings of one emitter to a library: all of them, or on any error none."""
    name, store = checked_name(name), Library(Location.of(library))
    emitters = store.known()
    given = list(_read(recordings, layout))
    own = {each.signature.digest: each.signature for each in emitters.pop(name, [])}
    others = {each.signature.digest: other for other, its in emitters.items() for each in its}
    new = []
    for read in given:
        if read.signature.digest in own:
            continue
        own[read.signature.digest] = read.signature
        new.append(Enrolled(source=read.source, signature=read.signature))
        if other := others.get(read.signature.digest):
            logger.warning("%s is also enrolled as %r.", read.source, other)
        if not read.signature.has_levels:
            logger.warning("%s %s", read.source, _NO_LEVELS)
    if new:
        store.add(Enrolment(name=name, recordings=tuple(new)))
    summary = _summary(name, list(own.values()))
    if new and summary["modes"] > 1:
        logger.warning("The recordings of %r show %d sets of levels.", name, summary["modes"])
    counts = {"added": len(new), "already_enrolled": len(given) - len(new)}
    return {"name": name} | counts | summary | {"library": str(store.folder)}


def identify(
    recordings: Recording | Sequence[Recording],
    library: Path,
    *,
    threshold: float | None = None,
    **layout: str | None,
) -> dict[str, Any] | list[dict[str, Any]]:
    """The nearest emitter's `name`, or "unknown", and the ranked `matches`; a list for a list.

    A match is accepted up to a distance of `threshold`, in standard deviations.
    """
    threshold = THRESHOLD if threshold is None else threshold
    if not 0 < threshold < math.inf:
        raise InputError(f"The threshold is {threshold}; it must be a number above 0.")
    emitters = _signatures(library)
    known = KnownEmitters(emitters)
    answers = []
    for read in _read(recordings, layout):
        matches = known.rank(read.signature)
        accepted = [match.name for match in matches if match.distance <= threshold]
        ranked = [_ranked(match, len(emitters[match.name])) for match in matches]
        answers.append(
            {
                "name": accepted[0] if accepted else UNKNOWN,
                "file": read.source,
                "distance": ranked[0]["distance"] if ranked else None,
                "threshold": threshold,
                "notes": list(_notes(read.signature, ranked, accepted)),
                "matches": ranked,
                "signature": _outline([read.signature]),
            }
        )
    return answers if isinstance(recordings, list | tuple) else answers[0]


def list_emitters(library: Path) -> list[dict[str, Any]]:
    """What a library holds: a row for each emitter."""
    return [_summary(name, own) for name, own in _signatures(library).items()]


def remove_emitter(name: str, library: Path) -> dict[str, Any]:
    """Delete an emitter's recordings from a library."""
    name = checked_name(name)
    return {"name": name, "removed": Library(Location.of(library)).remove(name)}


_NO_LEVELS = (
    "shows no PRI levels, so it can tell a type but hardly a copy. "
    "If it holds several emitters, separate them first with `prisim analyze`."
)


class _Read(NamedTuple):
    source: str
    signature: Signature


def _read(recordings: Any, layout: dict[str, str | None]) -> Iterator[_Read]:
    several = recordings if isinstance(recordings, list | tuple) else [recordings]
    if not several:
        raise InputError("Give at least one recording.")
    for number, recording in enumerate(several):
        if isinstance(recording, str | os.PathLike):
            file = read_pulse_file(recording, PulseLayout(**layout))
            yield _measure(os.fspath(recording), file.pulses, file.time_step_us)
        else:
            source = f"recording {number}"
            yield _measure(source, _checked(source, recording), 0)


def _checked(source: str, recording: Any) -> pl.DataFrame:
    try:
        given = pl.DataFrame(recording)
        pulses = given.select("toa_us", pl.col("^(rf_mhz|pw_us)$")).cast(pl.Float64)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        raise InputError(
            f"{source} must be a path, or a table of numbers with a column toa_us."
        ) from None
    for column in pulses:
        if len(wrong := np.flatnonzero(~np.isfinite(column.to_numpy()))):
            raise InputError(f"{source}: {column.name} is not a finite number in row {wrong[0]}.")
    if "recording_id" in given.columns and given["recording_id"].n_unique() > 1:
        raise InputError(f"{source} holds several. Give its partition_by('recording_id').")
    return pulses.sort("toa_us", maintain_order=True)


def _measure(source: str, pulses: pl.DataFrame, time_step_us: float) -> _Read:
    columns = {name: pulses[name].to_numpy() for name in pulses.columns}
    for name in ("rf", "pw"):
        if name in columns:
            logger.warning(
                "%s: %s is left out. Give --%s-unit to use it.", source, name.upper(), name
            )
    toa_us = columns["toa_us"]
    try:
        found = signature_of(toa_us, columns.get("rf_mhz"), columns.get("pw_us"), time_step_us)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    if too_coarse(np.diff(toa_us), time_step_us):
        raise InputError(
            f"{source} holds its times in steps of {time_step_us:.3g} µs, too coarse to identify. "
            "Count them from the start of the recording, or store them as float64 or integers."
        )
    return _Read(source, found)


def _signatures(library: Path) -> dict[str, list[Signature]]:
    emitters = Library(Location.of(library)).emitters()
    return {name: [each.signature for each in own] for name, own in emitters.items()}


def _ranked(match: Match, recordings: int) -> dict[str, Any]:
    return {
        "name": match.name,
        "distance": match.distance if match.deviations else None,
        "recordings": recordings,
        "deviations": match.deviations,
    }


def _notes(found: Signature, ranked: list[dict[str, Any]], accepted: list[str]) -> Iterator[str]:
    if not found.has_levels:
        yield f"The recording {_NO_LEVELS}"
    if not ranked:
        yield "The library is empty."
    elif ranked[0]["distance"] is None:
        yield "No enrolled emitter has these PRIs."
    if len(accepted) > 1:
        yield f"It also fits {', '.join(map(repr, accepted[1:]))}."
    if accepted and ranked[0]["recordings"] < ADVISED_RECORDINGS:
        yield (
            f"{accepted[0]!r} has {ranked[0]['recordings']} recording(s). With fewer than "
            f"{ADVISED_RECORDINGS}, another copy of its type may pass for it."
        )


def _summary(name: str, own: list[Signature]) -> dict[str, Any]:
    modes = modes_of(own)
    usual = max((mode.signatures for mode in modes), key=len)
    return {"name": name, "recordings": len(own), "modes": len(modes)} | _outline(usual)


def _outline(signatures: list[Signature]) -> dict[str, Any]:
    def median(values: list[Any]) -> float | None:
        return float(np.median(values)) if values else None

    return {
        "levels": sorted(each.level_count for each in signatures)[len(signatures) // 2],
        "min_pri_us": median([each.levels.centre_us[0] for each in signatures]),
        "max_pri_us": median([each.levels.centre_us[-1] for each in signatures]),
        "width_us": median([np.mean(each.levels.width_us) for each in signatures]),
    } | {
        name: median([getattr(each, name).value for each in signatures if getattr(each, name)])
        for name in ("lambda_us", "rf_mhz", "pw_us")
    }
