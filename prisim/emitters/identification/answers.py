"""Which known emitter a recording is of, with the ranking and the doubts behind that answer."""

from collections.abc import Iterator
from typing import Any

from prisim.emitters.identification.matching import KnownEmitters, Match
from prisim.emitters.identification.overview import summarise_signatures
from prisim.emitters.identification.signature import Signature
from prisim.emitters.identification.sources import NO_LEVELS, Intercept
from prisim.pulses.sequences import UNKNOWN

# With fewer, copies of one type are often taken for each other.
ADVISED_RECORDINGS = 5


def answer_each(
    emitters: dict[str, list[Signature]], given: list[Intercept], threshold: float
) -> Iterator[dict[str, Any]]:
    known = KnownEmitters(emitters)
    for origin, _, signature in given:
        matches = known.rank(signature)
        accepted = [match.name for match in matches if match.distance <= threshold]
        ranked = [_describe_match(match, len(emitters[match.name])) for match in matches]
        yield {
            "name": accepted[0] if accepted else UNKNOWN,
            **origin._asdict(),
            "distance": ranked[0]["distance"] if ranked else None,
            "threshold": threshold,
            "notes": list(_list_doubts(signature, ranked, accepted)),
            "matches": ranked,
            "signature": summarise_signatures([signature]),
        }


def _describe_match(match: Match, recordings: int) -> dict[str, Any]:
    return {
        "name": match.name,
        "distance": match.distance if match.deviations else None,
        "recordings": recordings,
        "deviations": match.deviations,
    }


def _list_doubts(
    found: Signature, ranked: list[dict[str, Any]], accepted: list[str]
) -> Iterator[str]:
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
