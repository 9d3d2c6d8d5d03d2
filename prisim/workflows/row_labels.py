"""Storing a label for each row of a user's file."""

import numpy as np
import polars as pl

from prisim.runs.run import Run
from prisim.storage import parquet

SPREADSHEET_ROWS = 2**20 - 1


def store_labels(
    run: Run, heading: str, labels: np.ndarray, rows: np.ndarray | None = None
) -> None:
    """In the file's own order. `rows` gives each label's row, where they are in another."""
    table = pl.DataFrame({heading: labels})
    if rows is not None:
        table = table.insert_column(0, pl.Series("row", rows)).sort("row")
    (run.folder / "labels.parquet").write(parquet.encode(table.to_arrow()))
    if len(table) <= SPREADSHEET_ROWS:
        numbered = table.with_row_index("row") if rows is None else table
        (run.folder / "labels.csv").write(numbered.write_csv().encode())
