"""Tables as Parquet bytes."""

from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from prisim.storage.location import Location

if TYPE_CHECKING:
    import polars as pl

ROW_GROUP_BYTES = 2 * 2**20


def encode(table: pa.Table, *, compress: bool = True) -> pa.Buffer:
    # Polars writes long lists twice as fast as PyArrow. Readers, such as training, do not load it.
    import polars as pl

    # From Arrow's pool, which reuses its pages.
    sink = pa.BufferOutputStream()
    compression: Any = "zstd" if compress else "uncompressed"
    # Several row groups, each of which fits the processor's cache.
    rows = max(1, table.num_rows * ROW_GROUP_BYTES // max(table.nbytes, ROW_GROUP_BYTES))
    pl.DataFrame(table).write_parquet(
        sink, compression=compression, statistics=False, row_group_size=rows
    )
    return sink.getvalue()


def decode(content: pa.Buffer, columns: list[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)


def read_frame(file: Location) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(decode(file.read()))
