"""How the clustering kernels are compiled.

Kernels release the GIL and run on plain Python threads. Numba's own thread pools are not used,
because each is unsafe either after fork or when called from several threads.
"""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba

# Kernels never allocate, so they can do without reference counts (`_nrt`), whose atomic updates
# would otherwise dominate every call that passes a tuple of arrays.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def _digest_of_compiled_sources() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    compiled = (text for text in sources if b"@kernel" in text or b"@intrinsic" in text)
    return hashlib.sha256(b"".join(compiled)).hexdigest()[:8]


_DIGEST = _digest_of_compiled_sources()


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and cache it on disk."""
    # Numba checks only the function's own file for changes. The name keys the cache, so this
    # makes a change to a callee in another file count too.
    function.__qualname__ += f"_{_DIGEST}"
    return numba.njit(cache=True, **_OPTIONS)(function)


def kernel_part(function: Callable[..., Any]) -> Any:
    """Compile a function that only kernels call, inlined into them."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)
