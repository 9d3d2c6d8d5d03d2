"""The software and hardware behind a run."""

import os
import platform
import subprocess
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil

import prisim

LIBRARIES = ("numba", "numpy", "polars", "pyarrow", "ray", "scikit-learn", "scipy", "torch")


def _commit() -> str | None:
    checkout = Path(prisim.__file__).parent.parent
    if (checkout / ".git").exists() and (checkout / "pyproject.toml").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            describe = ["git", "--no-optional-locks", "describe", "--always", "--dirty"]
            return subprocess.check_output(
                describe, cwd=checkout, text=True, stderr=subprocess.DEVNULL
            ).strip()
    return None


def provenance() -> dict[str, Any]:
    return {
        "versions": {"prisim": prisim.__version__, "python": platform.python_version()}
        | {library: version(library) for library in LIBRARIES},
        "commit": _commit(),
        "hardware": {
            "platform": platform.platform(),
            "cpus": os.cpu_count(),
            "memory_gib": round(psutil.virtual_memory().total / 2**30, 1),
        },
    }
