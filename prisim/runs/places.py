"""Where results go."""

import os

from prisim.storage.location import Location


def in_submitted_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


def storage_root() -> Location:
    """The parent of `runs/`. Ray deletes a submitted job's folder, so that is never it."""
    return Location.of(
        os.environ.get("PRISIM_STORAGE") or ("~/prisim" if in_submitted_job() else ".")
    )


def output_place(place: str) -> Location:
    """Where a path that the user gave for results points."""
    relative = "://" not in place and not os.path.isabs(os.path.expanduser(place))
    if relative and in_submitted_job():
        return Location.of(storage_root() / os.path.normpath(place))
    return Location.of(place)


def input_place(place: str) -> Location:
    """The same for something to read, which may also have been sent with the job."""
    return Location.of(place) if os.path.exists(place) else output_place(place)
