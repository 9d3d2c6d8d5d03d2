"""The one way in for users' tables. A file's first bytes tell its format, whatever its name."""

import os
from collections.abc import Sequence

from pyarrow import fs

from prisim.data.array_table import ArrayTable
from prisim.data.arrays import ArrayFile
from prisim.data.matlab_arrays import MATLAB_MAGIC, matlab_arrays
from prisim.data.numpy_arrays import NPY_MAGIC, ZIP_MAGIC, npy_arrays, npz_arrays
from prisim.data.parquet_table import ParquetTable, parquet_files
from prisim.data.storage import Location
from prisim.data.table import Expected, Table, column_key
from prisim.data.text_layout import SAMPLE_BYTES
from prisim.data.text_table import TextTable
from prisim.errors import InputError

PARQUET_MAGIC = b"PAR1"
HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
# HDF5 may start after a block of its writer's own, as MATLAB's does.
HDF5_STARTS = (0, *(2**power for power in range(9, 20)))


def open_table(
    path: str | os.PathLike[str] | Location,
    expected: Sequence[str] | Expected = (),
    group: str | None = None,
) -> Table:
    """Read a table's header. The line or the group that names an `expected` column is taken.

    `group` is the HDF5 group or data set, or the variable, that holds the table.
    """
    location = Location.of(path)
    if not callable(expected):
        expected = _any_of(expected)
    kind = location.info().type
    if kind == fs.FileType.Unknown:
        raise InputError(f"{location} is a pipe or a device. Save the table as a file first.")
    start = b"" if kind == fs.FileType.Directory else _start(location)
    if arrays := _arrays(location, start):
        return ArrayTable(location, arrays, expected, group)
    if group is not None:
        raise InputError(f"{location} has no groups or variables. Leave out --group.")
    if kind == fs.FileType.Directory:
        return ParquetTable(location, parquet_files(location))
    if start.startswith(PARQUET_MAGIC):
        return ParquetTable(location, [location])
    return TextTable(location, start, expected)


def _any_of(names: Sequence[str]) -> Expected:
    keys = set(map(column_key, names))
    return lambda name: column_key(name) in keys


def _start(file: Location) -> bytes:
    with file.reaching("read"), file.filesystem.open_input_file(file.path) as stream:
        return stream.read(SAMPLE_BYTES)


def _arrays(file: Location, start: bytes) -> ArrayFile | None:
    if start.startswith(NPY_MAGIC):
        return npy_arrays(file)
    if start.startswith(ZIP_MAGIC):
        return npz_arrays(file)
    if any(start.startswith(HDF5_MAGIC, offset) for offset in HDF5_STARTS):
        from prisim.data.hdf5_arrays import hdf5_arrays

        return hdf5_arrays(file, matlab=start.startswith(b"MATLAB"))
    # Version 4 has no mark, but starts with a small integer.
    if start.startswith(MATLAB_MAGIC) or (file.name.lower().endswith(".mat") and 0 in start[:4]):
        return matlab_arrays(file)
    return None
