"""The variables of a MATLAB file up to version 7. Version 7.3 is HDF5."""

from typing import Any

import numpy as np

from prisim.storage.location import Location
from prisim.tables.named_arrays import ArrayFile, check_size, open_stream

OBJECTS_ADVICE = (
    "MATLAB tables and other objects cannot be read. "
    "Use writetable, or save table2struct(T, 'ToScalar', true)."
)


def read_matlab(file: Location) -> ArrayFile:
    from scipy.io import loadmat  # SciPy is slow to import.

    found = ArrayFile("MATLAB")
    check_size(file, file.info().size)
    with open_stream(file, found.file_format) as stream:
        variables = loadmat(stream, simplify_cells=True)
    for name, value in variables.items():
        if not name.startswith("__"):
            add_variable(found, name, value)
    return found


def add_variable(found: ArrayFile, path: str, value: Any) -> None:
    """Add a variable's arrays. SciPy gives a struct as a dict, and an array of them as a list."""
    if type(value).__name__ == "MatlabOpaque":
        found.unreadable.append(OBJECTS_ADVICE)
    elif isinstance(value, dict):
        for name, inner in value.items():
            add_variable(found, f"{path}/{name}", inner)
    elif isinstance(value, list):
        _add_items(found, path, value)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        _add_items(found, path, list(value.ravel()))
    elif isinstance(value, np.ndarray | np.generic | str | int | float):
        found.add(path, np.asarray(value))


def _add_items(found: ArrayFile, path: str, items: list[Any]) -> None:
    """Add single values as a column, and structs of them as a column for each field."""
    if not items:
        return
    if all(map(_is_single, items)):
        blank = "" if any(isinstance(item, str) for item in items) else np.nan
        found.add(path, np.array([item if np.size(item) else blank for item in items]))
    elif all(isinstance(item, dict) for item in items) and all(map(_is_single, items[0].values())):
        for name in items[0]:
            if all(_is_single(item.get(name)) for item in items):
                _add_items(found, f"{path}/{name}", [item[name] for item in items])
    else:
        # Each item may be a whole recording, so it becomes a group of its own.
        for number, item in enumerate(items, 1):
            add_variable(found, f"{path}/{number}", item)


def _is_single(item: Any) -> bool:
    return np.isscalar(item) or (isinstance(item, np.ndarray) and not item.size)
