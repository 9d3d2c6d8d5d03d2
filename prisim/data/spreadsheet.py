"""CSV that is safe to open in a spreadsheet."""

import polars as pl


def as_csv(table: pl.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    formula = r"^([=+\-@\t\r])"
    names = pl.Series(table.columns).str.replace(formula, "'$1")
    columns = [
        column.str.replace(formula, "'$1") if column.dtype == pl.String else column
        for column in table.get_columns()
    ]
    return pl.DataFrame(dict(zip(names, columns, strict=True))).write_csv().encode()
