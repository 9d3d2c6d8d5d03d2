"""Enrolling emitters in a library, and telling which of them a recording is of."""

import math
import os
from typing import Any

from prisim.emitters.identification.answers import answer_each
from prisim.emitters.identification.enrolment import enrol
from prisim.emitters.identification.library import Library, check_name
from prisim.emitters.identification.matching import THRESHOLD
from prisim.emitters.identification.overview import summarise_emitter
from prisim.emitters.identification.signature import Signature
from prisim.emitters.identification.sources import read_signatures
from prisim.errors import InputError
from prisim.pulses.layout import PulseLayout
from prisim.storage.location import Location

Path = str | os.PathLike[str]


def enroll(
    recordings: Any,
    name: str,
    library: Path,
    *,
    emitter: str | int | None = None,
    **layout: str | int | None,
) -> dict[str, Any]:
    """Add recordings of one emitter to a library: all of them, or on any error none.

    `recordings` is a pulse file, a frame, or a list of either. `emitter` keeps only the pulses
    with that label, and other keywords are those of `read_pulses`.
    """
    name = check_name(name)
    given = read_signatures(recordings, emitter, PulseLayout.from_keywords(layout))
    return enrol(Library(Location.of(library)), name, given)


def identify(
    recordings: Any,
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
    emitters = _load_signatures(library)
    given = read_signatures(recordings, emitter, PulseLayout.from_keywords(layout))
    answers = list(answer_each(emitters, given, threshold))
    return answers if isinstance(recordings, list | tuple) or len(answers) > 1 else answers[0]


def list_emitters(library: Path) -> list[dict[str, Any]]:
    """What a library holds: a row for each emitter."""
    return [summarise_emitter(name, own) for name, own in _load_signatures(library).items()]


def remove_emitter(name: str, library: Path) -> dict[str, Any]:
    """Delete an emitter's recordings from a library."""
    name = check_name(name)
    return {"name": name, "removed": Library(Location.of(library)).remove(name)}


def _load_signatures(library: Path) -> dict[str, list[Signature]]:
    emitters = Library(Location.of(library)).read_emitters()
    return {name: [each.signature for each in own] for name, own in emitters.items()}
