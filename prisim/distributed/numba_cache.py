"""Processes that write Numba's cache at the same moment can corrupt it, so they take turns."""

import os
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from filelock import FileLock
from numba.core import event

_LOCK = FileLock(Path(tempfile.gettempdir(), f"prisim-compiling-{os.getuid()}.lock"))


class _TakingTurns(event.Listener):
    def on_start(self, _: event.Event) -> None:
        _LOCK.acquire()

    def on_end(self, _: event.Event) -> None:
        _LOCK.release()


def compiling() -> AbstractContextManager[None]:
    """Within this, Numba holds a lock on the machine while it compiles or loads a kernel."""
    return event.install_listener("numba:compiler_lock", _TakingTurns())
