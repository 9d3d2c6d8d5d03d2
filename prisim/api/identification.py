"""Enrolling emitters in a library, and telling which of them a recording is of."""

import logging
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from prisim.api.signatures import Sources, read_signatures, several_emitters
from prisim.emitters.identification.library import (
    UNKNOWN,
    Enrolled,
    Enrolment,
    Library,
    checked_name,
)
from prisim.emitters.identification.matching import THRESHOLD, KnownEmitters, Match, modes_of
from prisim.emitters.identification.signature import Signature
from prisim.errors import InputError
from prisim.storage.location import Location

# With fewer, copies of one type are often taken for each other.
ADVISED_RECORDINGS = 5
NO_LEVELS = (
    "No PRI levels were found, so it can tell a type but hardly a copy. "
    "If it holds several emitters, separate them first with `prisim analyze`."
)

Path = str | os.PathLike[str]

logger = logging.getLogger("prisim")


def enroll(
    recordings: Sources,
    name: str,
    library: Path,
    *,
    emitter: str | int | None = None,
    **layout: str | int | None,
) -> dict[str, Any]:
    """Add recordings of one emitter to a library: all of them, or on any error none.

    `recordings` is a pulse file, a frame as `read_pulses` gives, or a list of either. `emitter`
    keeps only the pulses with that label, and other keywords are those of `read_pulses`.
    """
    name, store = checked_name(name), Library(Location.of(library))
    emitters = store.emitters_if_any()
    given = read_signatures(recordings, emitter, layout)
    labels: dict[str, dict[str, None]] = {}
    for read in given:
        if read.label is not None:
            labels.setdefault(read.origin.file, {})[read.label] = None
    for file, its_labels in labels.items():
        if len(its_labels) > 1:
            raise several_emitters(file, list(its_labels))

    own = {each.signature.digest: each.signature for each in emitters.pop(name, [])}
    others = {each.signature.digest: other for other, its in emitters.items() for each in its}
    new = []
    for origin, _, signature in given:
        if signature.digest in own:
            continue
        own[signature.digest] = signature
        new.append(Enrolled(source=str(origin), signature=signature))
        if other := others.get(signature.digest):
            logger.warning("%s is also enrolled as %r.", origin, other)
        if not signature.has_levels:
            logger.warning("%s: %s", origin, NO_LEVELS)
    summary = _summary(name, list(own.values()))
    if new:
        store.add(Enrolment(name=name, recordings=tuple(new)))
        if summary["modes"] > 1:
            logger.warning("The recordings of %r show %d sets of levels.", name, summary["modes"])
    counts = {"added": len(new), "already_enrolled": len(given) - len(new)}
    return {"name": name} | counts | summary | {"library": str(store.folder)}


def identify(
    recordings: Sources,
    library: Path,
    *,
    threshold: float | None = None,
    emitter: str | int | None = None,
    **layout: str | int | None,
) -> dict[str, Any] | list[dict[str, Any]]:
    """The nearest emitter's `name`, or "unknown" past `threshold`, and the ranked `matches`.

    A list, or a source of several recordings, gives a list. Other arguments are as for `enroll`.
    """
    threshold = THRESHOLD if threshold is None else threshold
    if not 0 < threshold < math.inf:
        raise InputError(f"The threshold is {threshold}; it must be a number above 0.")
    emitters = _signatures(library)
    known = KnownEmitters(emitters)
    answers = []
    for origin, _, signature in read_signatures(recordings, emitter, layout):
        matches = known.rank(signature)
        accepted = [match.name for match in matches if match.distance <= threshold]
        ranked = [_ranked(match, len(emitters[match.name])) for match in matches]
        answers.append(
            {
                "name": accepted[0] if accepted else UNKNOWN,
                **origin._asdict(),
                "distance": ranked[0]["distance"] if ranked else None,
                "threshold": threshold,
                "notes": list(_notes(signature, ranked, accepted)),
                "matches": ranked,
                "signature": _outline([signature]),
            }
        )
    return answers if isinstance(recordings, list | tuple) or len(answers) > 1 else answers[0]


def signatures(
    recordings: Sources, *, emitter: str | int | None = None, **layout: str | int | None
) -> list[Signature]:
    """Each recording's mean RF and PW, PRI levels and λ. Arguments are as for `enroll`."""
    return [read.signature for read in read_signatures(recordings, emitter, layout)]


def list_emitters(library: Path) -> list[dict[str, Any]]:
    """What a library holds: a row for each emitter."""
    return [_summary(name, own) for name, own in _signatures(library).items()]


def remove_emitter(name: str, library: Path) -> dict[str, Any]:
    """Delete an emitter's recordings from a library."""
    name = checked_name(name)
    return {"name": name, "removed": Library(Location.of(library)).remove(name)}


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
        yield NO_LEVELS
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
