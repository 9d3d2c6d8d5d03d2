"""The data sets of an HDF5 file, which may be MATLAB's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import h5py
import numpy as np

from prisim.storage.location import Location
from prisim.tables.matlab_arrays import OBJECTS_ADVICE, add_variable
from prisim.tables.named_arrays import Array, ArrayFile, check_size, open_stream, texts


@contextmanager
def _open_root(file: Location) -> Iterator[h5py.File]:
    with open_stream(file, "HDF5") as stream, h5py.File(stream, "r") as root:
        yield root


def read_hdf5(file: Location, matlab: bool) -> ArrayFile:
    found = ArrayFile("MATLAB 7.3" if matlab else "HDF5")
    with _open_root(file) as root:
        for path, node in _walk(root, "", set()):
            if matlab and _add_matlab_node(found, file, path, node):
                continue
            found.attributes |= _read_attributes(path, node)
            if isinstance(node, h5py.Dataset) and node.shape is not None:
                # MATLAB stores its matrices column by column.
                shape = node.shape[::-1] if matlab else node.shape
                found.arrays[path] = Array(shape, node.dtype, partial(_load, file, path, matlab))
    return found


def _walk(node: Any, path: str, seen: set[Any]) -> Iterator[tuple[str, Any]]:
    """Yield the nodes, without links and external data sets, which could lead to any file."""
    if isinstance(node, h5py.Dataset) and (node.external or node.is_virtual):
        return
    yield path, node
    if isinstance(node, h5py.Group) and node.id not in seen:
        seen.add(node.id)
        for name in node:
            linked = not isinstance(node.get(name, getlink=True), h5py.HardLink)
            # MATLAB keeps the contents of cells and objects in these two groups.
            if not linked and name not in ("#refs#", "#subsystem#"):
                yield from _walk(node[name], f"{path}/{name}".lstrip("/"), seen)


def _read_attributes(path: str, node: Any) -> dict[str, list[str]]:
    notes = [key for key in node.attrs if any(w in key.lower() for w in ("unit", "name", "column"))]
    return {f"{path}/{key}".lstrip("/"): texts(node.attrs[key]) for key in notes}


def _load(file: Location, path: str, matlab: bool) -> np.ndarray:
    with _open_root(file) as root:
        check_size(file, root[path].nbytes)
        values = np.asarray(root[path][()])
    return values.T if matlab else values


def _add_matlab_node(found: ArrayFile, file: Location, path: str, node: Any) -> bool:
    """Add a MATLAB object, text, cell or struct array. Return False for any other node."""
    if "MATLAB_object_decode" in node.attrs:
        found.unreadable.append(OBJECTS_ADVICE)
    elif isinstance(node, h5py.Dataset) and (node.dtype == object or _is_text_or_empty(node)):
        value = _read_variable(file, node)
        holder, _, name = path.rpartition("/")
        # A struct array is stored by field, with no class. Vectors in it are one per recording.
        if isinstance(value, list) and "MATLAB_class" not in node.attrs and np.size(value[0]) > 1:
            for number, item in enumerate(value, 1):
                add_variable(found, f"{holder}/{number}/{name}", item)
        else:
            add_variable(found, path, value)
    else:
        return False
    return True


def _is_text_or_empty(node: h5py.Dataset) -> bool:
    return "MATLAB_empty" in node.attrs or texts(node.attrs.get("MATLAB_class")) == ["char"]


def _read_variable(file: Location, node: Any) -> Any:
    """Read a variable into the form in which SciPy gives those of older MATLAB files."""
    if isinstance(node, h5py.Group):
        return {name: _read_variable(file, inner) for name, inner in node.items()}
    if "MATLAB_empty" in node.attrs or node.external or node.is_virtual:
        return np.empty(0)
    check_size(file, node.nbytes)
    values = node[()].T
    if node.dtype == object:
        return [_read_variable(file, node.file[reference]) for reference in values.ravel()]
    if _is_text_or_empty(node):
        values = np.array(["".join(map(chr, row)) for row in values])
    return values.squeeze()[()]
