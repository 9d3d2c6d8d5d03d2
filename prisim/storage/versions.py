"""Versions of what prisim stores. Each stored thing has one JSON file that names its format."""

from typing import Any

from prisim.errors import InputError
from prisim.storage.location import Location

VERSIONS = {"data set": 1, "run": 1, "model": 1, "night": 1, "emitter library": 1}


def write_versioned(file: Location, kind: str, fields: dict[str, Any]) -> None:
    file.write_json({"format": f"prisim {kind}", "format_version": VERSIONS[kind], **fields})


def read_versioned(file: Location, kind: str) -> dict[str, Any]:
    if not file.exists():
        raise InputError(f"{file.parent} is not a prisim {kind}: it has no {file.name}.")
    fields = file.read_json()
    if not isinstance(fields, dict) or fields.pop("format", None) != f"prisim {kind}":
        raise InputError(f"{file} does not describe a prisim {kind}.")
    version = fields.pop("format_version", None)
    if version != VERSIONS[kind]:
        raise InputError(
            f"{file} is in {kind} format {version}; this prisim reads format {VERSIONS[kind]}. "
            "Upgrade prisim."
        )
    return fields
