"""The commands for a library of known emitters."""

from dataclasses import asdict
from typing import Annotated, Any

from typer import Argument, Option

from prisim.cli.options import AsJson
from prisim.cli.output import print_json, print_result, print_table
from prisim.pulses.layout import PulseLayout

MATCHES_SHOWN = 5

Files = Annotated[list[str], Argument(metavar="FILE...", help="Recordings, each of one emitter.")]
Label = Annotated[
    str | None, Option(metavar="LABEL", help="Of a file with labels, use only these pulses.")
]
Folder = Annotated[
    str, Option("--library", metavar="DIR", help="The library: a folder or s3:// address.")
]


def enroll(
    files: Files,
    name: Annotated[str, Option("--name", metavar="NAME", help="The emitter's name: any text.")],
    library: Folder,
    layout: PulseLayout,
    emitter: Label = None,
    as_json: AsJson = False,
) -> None:
    """Add recordings of one emitter to a library, which is made if need be."""
    from prisim.api import identification

    result = identification.enroll(files, name, library, emitter=emitter, **asdict(layout))
    print_result(result, as_json)


def identify(
    files: Files,
    library: Folder,
    layout: PulseLayout,
    emitter: Label = None,
    threshold: Annotated[
        float | None, Option(help="The greatest distance that is a match. Default: 4.2.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Tell which of a library's emitters each recording is of, or that it is unknown."""
    from prisim.api import identification

    given = files if len(files) > 1 else files[0]
    found = identification.identify(
        given, library, threshold=threshold, emitter=emitter, **asdict(layout)
    )
    if as_json:
        print_json(found)
    elif isinstance(found, dict):
        _print_ranking(found)
    else:
        print_table([_row(answer) for answer in found])
        for note in dict.fromkeys(note for answer in found for note in answer["notes"]):
            about = [_origin(answer) for answer in found if note in answer["notes"]]
            more = f" and {len(about) - 1} more" if len(about) > 1 else ""
            print(f"{about[0]}{more}: {note}")


def emitters(library: Folder, as_json: AsJson = False) -> None:
    """List the emitters of a library."""
    from prisim.api.identification import list_emitters

    rows = list_emitters(library)
    if as_json:
        print_json(rows)
    elif rows:
        print_table(rows)
    else:
        print("The library is empty.")


def forget(
    name: Annotated[str, Option("--name", metavar="NAME", help="The emitter to remove.")],
    library: Folder,
    as_json: AsJson = False,
) -> None:
    """Remove an emitter and all its recordings from a library."""
    from prisim.api.identification import remove_emitter

    print_result(remove_emitter(name, library), as_json)


def _origin(answer: dict[str, Any]) -> str:
    from prisim.emitters.identification.sources import Origin

    return str(Origin(answer["file"], answer["recording"]))


def _print_ranking(answer: dict[str, Any]) -> None:
    print(f"{_origin(answer)}: {answer['name']}")
    rows = [
        {
            "rank": rank,
            "emitter": match["name"],
            "distance": f"{match['distance']:.1f}",
            "match": "yes" if match["distance"] <= answer["threshold"] else "no",
            "recordings": match["recordings"],
            "differs most in": max(match["deviations"], key=match["deviations"].get),
        }
        for rank, match in enumerate(answer["matches"][:MATCHES_SHOWN], 1)
        if match["distance"] is not None
    ]
    if rows:
        print_table(rows)
    for note in answer["notes"]:
        print(note)


def _row(answer: dict[str, Any]) -> dict[str, Any]:
    near = [f"{m['name']} ({m['distance']:.1f})" for m in answer["matches"] if m["deviations"]]
    nearest, following, *_ = [*near, None, None]
    return {"file": _origin(answer), "name": answer["name"], "nearest": nearest, "next": following}
