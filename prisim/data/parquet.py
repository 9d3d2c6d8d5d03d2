"""Tables as Parquet bytes."""

import pyarrow as pa
import pyarrow.parquet as pq


def encode(table: pa.Table, compression: str = "zstd") -> pa.Buffer:
    sink = pa.BufferOutputStream()
    # Dictionaries and statistics help only on scalar columns, and cost most on long lists.
    scalars = [field.name for field in table.schema if not pa.types.is_list(field.type)]
    words = [field.name for field in table.schema if pa.types.is_string(field.type)]
    pq.write_table(
        table, sink, compression=compression, use_dictionary=words, write_statistics=scalars
    )
    return sink.getvalue()


def decode(content: pa.Buffer, columns: list[str] | None = None) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)
