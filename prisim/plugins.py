"""Users' own code, named in a spec as `module:attribute`."""

import hashlib
import os
import re
import sys
import sysconfig
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from prisim.errors import InputError

IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")

_named_modules: set[str] = set()


def is_import_path(name: object) -> bool:
    return isinstance(name, str) and bool(IMPORT_PATH.fullmatch(name))


def imported(path: str) -> Any:
    if not is_import_path(path):
        raise InputError(f"Write {path!r} as module:name, such as my_models:Net.")
    # `python -m prisim` looks in the current folder, so the `prisim` command must too.
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        target = resolve_name(path)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"Cannot import {path}: {error}. Run from the folder that holds it, or install it."
        ) from None
    _named_modules.add(path.partition(":")[0])
    return target


def source_digest(path: str) -> str:
    """Changes whenever the file that defines `path` does."""
    imported(path)
    file = getattr(sys.modules[path.partition(":")[0]], "__file__", None)
    return hashlib.sha256(Path(file).read_bytes() if file else b"").hexdigest()[:16]


def code_to_ship() -> list[Path]:
    """What a cluster needs: prisim, and the user's modules in use that pip did not install."""
    ours = Path(__file__).parent
    installed = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
    found = {ours}
    for name, module in list(sys.modules.items()) if _named_modules else ():
        spec = getattr(module, "__spec__", None)
        if spec and spec.name == name and "." not in name and name != "__main__":
            places = spec.submodule_search_locations or [spec.origin] * spec.has_location
            found |= {
                place
                for place in map(Path, places)
                if "site-packages" not in place.parts
                and not any(map(place.is_relative_to, installed))
            }
    return sorted(found)
