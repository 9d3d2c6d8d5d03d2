"""CSV that is safe to open in a spreadsheet."""

import polars as pl


def as_csv(table: pl.DataFrame) -> bytes:
    """An apostrophe keeps a spreadsheet from running text such as =1+1."""
    text = pl.col(pl.String)
    formula = text.str.contains(r"^\s*[=+\-@]") & text.cast(pl.Float64, strict=False).is_null()
    safe = table.with_columns(pl.when(formula).then("'" + text).otherwise(text).name.keep())
    return safe.write_csv().encode()
