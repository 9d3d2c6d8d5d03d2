"""Adding the recordings of one emitter to a library."""

from collections import defaultdict
from typing import Any

from prisim.emitters.identification.library import Enrolled, Enrolment, Library
from prisim.emitters.identification.overview import summarise_emitter
from prisim.emitters.identification.sources import NO_LEVELS, Intercept, require_one_label
from prisim.errors import logger


def enrol(library: Library, name: str, given: list[Intercept]) -> dict[str, Any]:
    """A recording that the emitter already has counts once."""
    labels: dict[str, set[str]] = defaultdict(set)
    for origin, label, _ in given:
        if label is not None:
            labels[origin.file].add(label)
    for file, its_labels in labels.items():
        require_one_label(file, sorted(its_labels))

    emitters = library.read_emitters_if_any()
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
    summary = summarise_emitter(name, list(own.values()))
    if new:
        library.add(Enrolment(name=name, recordings=tuple(new)))
        if summary["modes"] > 1:
            logger.warning("The recordings of %r show %d sets of levels.", name, summary["modes"])
    counts = {"added": len(new), "already_enrolled": len(given) - len(new)}
    return {"name": name} | counts | summary | {"library": str(library.folder)}
