"""How kernels are compiled, and where they are kept.

Kernels release the GIL and run on plain Python threads. Numba's own thread pools are not used,
because each is unsafe either after fork or when called from several threads.
"""

import atexit
import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba

PACKAGE = Path(__file__).parent
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
# A pattern finds imports many times sooner than a parser would.
_IMPORT = re.compile(r"^ *(?:from (\S+) )?import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that Python calls, and cache it on disk."""
    # Numba checks only the function's own file for changes, but compiles in the callees, constants
    # and options that the file imports. The name keys the cache, so this makes them count too.
    function.__qualname__ += f"_{_digest_with_imports(function.__module__)}"
    return numba.njit(cache=True, **_OPTIONS | options)(function)


def kernel_part(function: Callable[..., Any], **options: Any) -> Any:
    """Compile a function that only kernels call, which is quicker: it needs no wrapper."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS | options)(function)


@cache
def _digest_with_imports(module: str) -> str:
    """Hash the source of `module`, and of all that it imports from prisim, however indirectly."""
    modules = [module]
    for name in modules:
        modules += sorted(_find_imports(name).difference(modules))
    return hashlib.sha256("".join(map(_read_source, modules)).encode()).hexdigest()[:8]


@cache
def _find_imports(module: str) -> set[str]:
    found = set()
    for origin, names in _IMPORT.findall(re.sub("#.*", "", _read_source(module))):
        found.add(origin)
        found.update(f"{origin}.{name}".lstrip(".") for name in re.findall(r"[\w.]+", names))
    # This leaves out the package's own `__init__`, which names every public function.
    return {name for name in found if name.startswith("prisim.") and _read_source(name)}


@cache
def _read_source(module: str) -> str:
    """A name that is no module has an empty source."""
    path = os.path.join(PACKAGE.parent, *module.split("."))
    for file in (f"{path}.py", f"{path}/__init__.py"):
        if os.path.isfile(file):
            return Path(file).read_text("utf-8")
    return ""


def _own_cache_folder() -> str:
    """Cached kernels are pickles, so nobody else may be able to write there."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "prisim")
    for folder in (usual, Path(tempfile.gettempdir(), f"prisim-kernels-{os.getuid()}")):
        with suppress(OSError):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            found = folder.lstat()
            private = found.st_uid == os.getuid() and not found.st_mode & 0o022
            if private and os.access(folder, os.W_OK):
                return str(folder)
    for_this_process = tempfile.mkdtemp(prefix="prisim-kernels-")
    atexit.register(shutil.rmtree, for_this_process, ignore_errors=True)
    return for_this_process


# Numba fails outright with a read-only package and home. Through the environment, Ray's workers,
# whose home is temporary, find the same place.
if not os.access(PACKAGE, os.W_OK) and not numba.config.CACHE_DIR:
    numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = _own_cache_folder()
