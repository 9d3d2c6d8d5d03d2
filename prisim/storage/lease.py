"""One writer at a time in a folder, on any storage, with no lock that a killed job could keep."""

import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from prisim.errors import InputError, JobError
from prisim.storage.location import Location, StorageError

LEASES = ".leases"
HEARTBEAT_S = 1.0
SILENT_BEATS = 8  # after which a holder is taken for dead


class FolderInUse(JobError):
    """Another job that is alive holds the folder."""


@contextmanager
def exclusive(folder: Location) -> Iterator[None]:
    """Announce ourselves, then look for others: of two jobs, at least one sees the other."""
    leases = folder / LEASES
    ours = leases / uuid.uuid4().hex
    released = threading.Event()

    def beat() -> None:
        while not released.wait(HEARTBEAT_S):
            with suppress(StorageError):
                ours.write(uuid.uuid4().bytes)

    ours.write(b"")
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        _outwait(folder, [leases / name for name in leases.names() if name != ours.name])
        yield
    finally:
        released.set()
        heart.join()
        with suppress(StorageError):
            ours.remove()


def is_held(folder: Location) -> bool:
    """Judged by the clock, with a minute's allowance for another machine's."""
    leases = folder / LEASES
    beats = [(leases / name).info().mtime_ns for name in leases.names()]
    return any(beat and time.time() - beat / 1e9 < 60 for beat in beats)


def _outwait(folder: Location, others: list[Location]) -> None:
    first = {other: _last_beat(other) for other in others}
    for _ in range(SILENT_BEATS if others else 0):
        time.sleep(HEARTBEAT_S)
        if any(_last_beat(other) not in (first[other], None) for other in others):
            raise FolderInUse(f"Another job is writing to {folder}. Wait for it, or stop it.")
    for other in others:
        other.remove()


def _last_beat(lease: Location) -> bytes | None:
    try:
        return bytes(lease.read())
    except InputError:
        return None
