"""The one way in for users' tables: delimited text, a Parquet file or a folder of them."""

import os
from collections.abc import Sequence

from pyarrow import fs

from prisim.data.parquet_table import ParquetTable, parquet_files
from prisim.data.storage import Location
from prisim.data.table import Table
from prisim.data.text_layout import SAMPLE_BYTES
from prisim.data.text_table import TextTable
from prisim.errors import InputError

PARQUET_MAGIC = b"PAR1"


def open_table(path: str | os.PathLike[str] | Location, expected: Sequence[str] = ()) -> Table:
    """Read a table's header. A line that names one of the `expected` columns is the header."""
    location = Location.of(path)
    kind = location.info().type
    if kind == fs.FileType.Directory:
        return ParquetTable(location, parquet_files(location))
    if kind == fs.FileType.Unknown:
        raise InputError(f"{location} is a pipe or a device. Save the table as a file first.")
    with location.reaching("read"), location.filesystem.open_input_file(location.path) as stream:
        start = stream.read(SAMPLE_BYTES)
    if start.startswith(PARQUET_MAGIC):
        return ParquetTable(location, [location])
    return TextTable(location, start, expected)
