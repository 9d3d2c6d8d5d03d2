"""Numbers and times as text spells them: decimal marks, thousands separators and ISO 8601."""

import re

import polars as pl

GROUPING_SPACES = "\xa0\u202f"  # Spreadsheets put these between thousands, as in French.
NUMBER = re.compile(
    rf"[+-]?((\d+([.,{GROUPING_SPACES}]\d{{3}})*([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.I
)
DATE, CLOCK = r"\d{4}-\d\d-\d\d[T ]", r"\d\d?:\d\d:\d\d"
TIMESTAMP = re.compile(f"^({DATE})?{CLOCK}")
# From 1e8 s on, float64 rounds to over 10 ns. A decimal keeps 12 places, and 26 digits before them.
EXACT, EXACT_RANGE = pl.Decimal(38, 12), (1e8, 1e25)
PROBE_CELLS = 100  # The first cells usually rule a guess out, which saves a pass over the column.


def thousands_pattern(separator: str) -> str:
    return rf"[+-]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+"


def ungroup_digits(column: pl.Series) -> pl.Series:
    """Remove thousands separators. A cell like 9,000.5 must show which mark they are."""
    if column.str.contains_any([*GROUPING_SPACES, "−"]).any():
        column = column.str.replace("−", "-", literal=True)
        column = column.str.replace_all(rf"[{GROUPING_SPACES}](\d{{3}})", "${1}")
    if not column.str.contains(r"[.,]\d{3}[.,]").any():
        return column
    for separator, decimal in (",.", ".,"):
        whole, fraction = thousands_pattern(separator), rf"([{decimal}]\d+)"
        if column.str.contains(rf"^{whole}({fraction}|[{separator}]\d{{3}})$").any():
            grouped = column.str.contains(f"^{whole}{fraction}?$").fill_null(False)
            return column.str.replace_all(separator, "", literal=True).zip_with(grouped, column)
    return column


def find_mark(columns: list[pl.Series], mark: str) -> list[tuple[pl.Series, pl.Series]]:
    """Return each column that has numbers with this mark in them, and a mask of those cells."""
    return [
        (column, cells)
        for column in columns
        if (has_mark := column.str.contains(mark, literal=True)).any()
        and (cells := has_mark & column.str.contains(r"^[+-]?[.,]?\d[\d.,]*([eE][+-]?\d+)?$")).any()
    ]


def parse_numbers(column: pl.Series, decimal_comma: bool, is_time: bool) -> pl.Series:
    """Parse text, with null for a cell that is no number. Integers and times lose no digit."""
    if column.head(PROBE_CELLS).cast(pl.Int64, strict=False).null_count() == 0:
        whole = column.cast(pl.Int64, strict=False)
        if whole.null_count() == 0:
            return whole
    if is_time and column.head(1).str.contains(TIMESTAMP.pattern).any():
        return _parse_timestamps(column.str.replace(",", ".", literal=True))
    text = column.str.replace(",", ".", literal=True) if decimal_comma else column
    sizes = text.head(PROBE_CELLS).cast(pl.Float64, strict=False).abs()
    large = is_time and sizes.is_between(*EXACT_RANGE).fill_null(False).all()
    return text.cast(EXACT if large else pl.Float64, strict=False)


def _parse_timestamps(text: pl.Series) -> pl.Series:
    """Only ISO 8601 is read, since other orders of day and month cannot be told apart."""
    if not text.head(1).str.contains(DATE).any():
        return text.str.to_time("%H:%M:%S%.f", strict=False)
    zone = "%#z" if text.head(1).str.contains(rf"{CLOCK}[\d.]*[Z+-]").any() else ""
    return text.str.replace(" ", "T", literal=True).str.to_datetime(
        f"%Y-%m-%dT%H:%M:%S%.f{zone}", time_unit="ns", strict=False
    )
