"""The one way in for users' tables. A file's first bytes tell its format, whatever its name."""

import os
from typing import Any

from pyarrow import fs

from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.tables.array_table import ArrayTable
from prisim.tables.frame_table import FrameTable
from prisim.tables.matlab_arrays import MATLAB_MAGIC, matlab_arrays
from prisim.tables.named_arrays import ArrayFile
from prisim.tables.numpy_arrays import NPY_MAGIC, ZIP_MAGIC, npy_arrays, npz_arrays
from prisim.tables.parquet_table import ParquetTable, parquet_files
from prisim.tables.table import Table, Vocabulary
from prisim.tables.text_layout import SAMPLE_BYTES
from prisim.tables.text_table import TextTable

PARQUET_MAGIC = b"PAR1"
HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
# HDF5 may start after a block of its writer's own, as MATLAB's does.
HDF5_STARTS = (0, *(2**power for power in range(9, 20)))


def open_table(source: Any, vocabulary: Vocabulary, group: str | None = None) -> Table:
    """Read the header of a file, a folder of Parquet files, or a frame in memory.

    The line or the group whose names `vocabulary` ranks highest is taken. `group` instead names
    the HDF5 group or data set, or the variable, that holds the table.
    """
    if isinstance(source, Table):
        return source
    if not is_path(source):
        return FrameTable(source, "The frame")
    location = Location.of(source)
    kind = location.info().type
    if kind == fs.FileType.Unknown:
        raise InputError(f"{location} is a pipe or a device. Save the table as a file first.")
    start = b"" if kind == fs.FileType.Directory else _start(location)
    if arrays := _arrays(location, start, vocabulary):
        return ArrayTable(location, arrays, vocabulary, group)
    if group is not None:
        raise InputError(f"{location} has no groups or variables. Leave out --group.")
    if kind == fs.FileType.Directory:
        return ParquetTable(location, parquet_files(location))
    if start.startswith(PARQUET_MAGIC):
        return ParquetTable(location, [location])
    return TextTable(location, start, vocabulary)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike | Location)


def _start(file: Location) -> bytes:
    with file.reaching("read"), file.filesystem.open_input_file(file.path) as stream:
        return stream.read(SAMPLE_BYTES)


def _arrays(file: Location, start: bytes, vocabulary: Vocabulary) -> ArrayFile | None:
    if start.startswith(NPY_MAGIC):
        return npy_arrays(file)
    if start.startswith(ZIP_MAGIC):
        return npz_arrays(file)
    if any(start.startswith(HDF5_MAGIC, offset) for offset in HDF5_STARTS):
        from prisim.tables.hdf5_arrays import hdf5_arrays

        matlab = start.startswith(b"MATLAB")
        found = hdf5_arrays(file, matlab)
        if not matlab:
            vocabulary.describe_arrays(found)
        return found
    # Version 4 has no mark, but starts with a small integer.
    if start.startswith(MATLAB_MAGIC) or (file.name.lower().endswith(".mat") and 0 in start[:4]):
        return matlab_arrays(file)
    return None
