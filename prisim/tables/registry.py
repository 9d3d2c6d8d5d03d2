"""The file formats that tables are read from. Content tells the format, whatever the suffix."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from pyarrow import fs

from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.tables.array_table import ArrayTable
from prisim.tables.frame_table import FrameTable
from prisim.tables.matlab_arrays import read_matlab
from prisim.tables.named_arrays import ArrayFile
from prisim.tables.numpy_arrays import read_npy, read_npz
from prisim.tables.parquet_table import ParquetTable, parquet_files
from prisim.tables.table import Table, Vocabulary
from prisim.tables.text_table import SAMPLE_BYTES, TextTable

# HDF5 may start after a "user block" of 512, 1024, … bytes, in which MATLAB puts its own header.
HDF5_OFFSETS = (0, *(2**power for power in range(9, 20)))


class Source(NamedTuple):
    location: Location
    is_folder: bool
    start: bytes  # A file's first bytes are read once, for all formats.
    vocabulary: Vocabulary


class Format(NamedTuple):
    recognise: Callable[[Source], bool]
    open: Callable[[Source], Table | ArrayFile]
    has_groups: bool = False  # Such a format opens as named arrays, and a table is sought in them.


def _starts_with(magic: bytes) -> Callable[[Source], bool]:
    return lambda source: source.start.startswith(magic)


def _is_hdf5(source: Source) -> bool:
    return any(source.start.startswith(b"\x89HDF\r\n\x1a\n", offset) for offset in HDF5_OFFSETS)


def _is_matlab(source: Source) -> bool:
    # Version 4 has no magic bytes, but starts with a small integer, which text never does.
    is_version_4 = source.location.name.lower().endswith(".mat") and 0 in source.start[:4]
    return is_version_4 or source.start.startswith(b"MATLAB 5.0")


def _open_hdf5(source: Source) -> ArrayFile:
    from prisim.tables.hdf5_arrays import read_hdf5  # h5py is slow to import.

    is_matlab = source.start.startswith(b"MATLAB")
    found = read_hdf5(source.location, is_matlab)
    if not is_matlab:
        source.vocabulary.describe_arrays(found)
    return found


# The first format that recognises a source opens it. Text has no magic bytes, so it comes last.
FORMATS = (
    Format(_starts_with(b"\x93NUMPY"), lambda s: read_npy(s.location), has_groups=True),
    Format(_starts_with(b"PK\x03\x04"), lambda s: read_npz(s.location), has_groups=True),
    Format(_is_hdf5, _open_hdf5, has_groups=True),
    Format(_is_matlab, lambda s: read_matlab(s.location), has_groups=True),
    Format(lambda s: s.is_folder, lambda s: ParquetTable(s.location, parquet_files(s.location))),
    Format(_starts_with(b"PAR1"), lambda s: ParquetTable(s.location, [s.location])),
    Format(lambda s: True, lambda s: TextTable(s.location, s.start, s.vocabulary)),
)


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
    is_folder = kind == fs.FileType.Directory
    stored = Source(location, is_folder, b"" if is_folder else _read_start(location), vocabulary)
    file_format = next(entry for entry in FORMATS if entry.recognise(stored))
    if group is not None and not file_format.has_groups:
        raise InputError(f"{location} has no groups or variables. Leave out --group.")
    opened = file_format.open(stored)
    return opened if isinstance(opened, Table) else ArrayTable(location, opened, vocabulary, group)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike | Location)


def _read_start(file: Location) -> bytes:
    with file.reaching("read"), file.filesystem.open_input_file(file.path) as stream:
        return stream.read(SAMPLE_BYTES)
