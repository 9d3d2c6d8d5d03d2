"""A table in delimited text, as spreadsheets, instruments and people save it."""

import codecs
import logging
from collections.abc import Sequence

import polars as pl

from prisim.data.storage import Location
from prisim.data.table import Place, Table, polars_source
from prisim.data.text_layout import (
    COMMENT,
    ONE_COLUMN,
    SAMPLE_BYTES,
    SAMPLE_LINES,
    SPACED_CELL,
    SPACES,
    find_layout,
)
from prisim.errors import InputError

MAX_TEXT_BYTES = 4 * 2**30
MAX_COLUMNS = 4096
TOTAL = r"(?i)^(grand )?(totals?|sum):?$"

logger = logging.getLogger("prisim")


class TextTable(Table):
    def __init__(self, location: Location, start: bytes, expected: Sequence[str]) -> None:
        """`start` is the beginning of the file, where the header must be."""
        self.location, self.files = location, [location]
        if location.info().size > MAX_TEXT_BYTES:
            raise InputError(f"{location} is over 4 GiB, the limit for text. Save it as Parquet.")
        try:
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
        except UnicodeDecodeError:
            raise self._not_text() from None
        if "\0" in text:
            raise self._not_text()
        if not text.strip():
            raise InputError(f"{location} is empty.")
        self._line_end = "\n" if "\n" in text or "\r" not in text else "\r"
        lines = [line.rstrip("\r") for line in text.split(self._line_end)]
        whole_lines = lines[:-1] if len(start) == SAMPLE_BYTES else lines
        layout = find_layout(whole_lines, expected)
        if layout is None:
            raise InputError(
                f"{location} has no header in its first {SAMPLE_LINES:,} lines or 1 MiB. "
                "Put a line that names the columns above the numbers."
            )
        if len(layout.names) > MAX_COLUMNS:
            raise InputError(
                f"{location} has {len(layout.names):,} columns; the limit is {MAX_COLUMNS:,}. "
                "Put each pulse in a row of its own."
            )
        if len(start) < SAMPLE_BYTES and not "".join(lines[layout.header_line :]).strip():
            raise self._no_rows()
        self._layout = layout
        # Spreadsheets switch to semicolons where the comma is taken.
        self.usual_decimal_mark = "," if layout.delimiter == ";" else "."
        self.columns = [name or f"Unnamed: {index}" for index, name in enumerate(layout.names)]
        self.numeric_columns = [
            name for name, numeric in zip(self.columns, layout.numeric, strict=True) if numeric
        ]
        above = lines[: layout.header_line - 1]
        self._has_title = any(line.strip() and line[0] != "#" for line in above)

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.location} is neither Parquet nor UTF-8 text. Save it as Parquet or CSV UTF-8."
        )

    def _scan(self) -> pl.LazyFrame:
        """A row of text for each record below the header, with one more cell for any excess."""
        spaced = self._layout.delimiter == SPACES
        names = [str(index) for index in range(len(self.columns) + 1)]
        records = pl.scan_csv(
            polars_source(self.location),
            has_header=False,
            # The header is read as a row, and dropped: the first row sets the width for Polars.
            skip_lines=self._layout.header_line - 1,
            separator=ONE_COLUMN if spaced else self._layout.delimiter,
            quote_char=None if spaced else '"',
            eol_char=self._line_end,
            schema=dict.fromkeys(names[:1] if spaced else names, pl.String),
            missing_columns="insert",
            truncate_ragged_lines=True,
            glob=False,
        ).slice(1)
        if not spaced:
            return records
        return records.select(pl.first().str.extract_all(SPACED_CELL)).select(
            pl.first().list.get(index, null_on_oob=True).alias(name)
            for index, name in enumerate(names)
        )

    def _cells(self, columns: list[str]) -> tuple[list[pl.Series], Place]:
        width, scan = len(self.columns), self._scan()
        cells = [pl.nth(index).str.strip_chars(' \t\r\xa0"') for index in range(width + 1)]
        filled = [cell.str.len_bytes().fill_null(0) > 0 for cell in cells]
        # Writers put "" for a lone empty cell, so that it is not taken for an empty line.
        empty = ~pl.any_horizontal(*filled, (pl.first() == "").fill_null(False) & (width == 1))
        ragged = filled[-1]
        if self._layout.delimiter == SPACES:
            # Nothing shows which cell is the missing one.
            ragged |= pl.nth(width - 1).is_null()
        try:
            records = scan.select(
                *(cells[self.columns.index(column)] for column in columns),
                skipped=empty | pl.first().str.contains(COMMENT).fill_null(False),
                ragged=ragged,
                total=cells[0].str.contains(TOTAL),
            ).collect(engine="streaming")
        except pl.exceptions.PolarsError as error:
            if "utf-8" in str(error).lower():
                raise self._not_text() from None
            raise InputError(
                f"{self.location} cannot be split into cells. Check that its quotes come in pairs."
            ) from None
        if self._has_title:
            line = self._layout.header_line
            logger.info("%s: line %d is taken as the header.", self.location.name, line)
        kept = (~records["skipped"]).arg_true()
        if len(kept) and (skipped := kept[-1] + 1 - len(kept)):
            logger.info("%s: passed over %d empty or # lines.", self.location.name, skipped)
        records = records.filter(~pl.col("skipped"))

        def place(row: int) -> str:
            breaks = pl.sum_horizontal(pl.all().str.count_matches(self._line_end, literal=True))
            within_cells = scan.head(kept[row]).select(breaks.sum()).collect().item()
            return (
                f"{self.location}, line {self._layout.header_line + kept[row] + within_cells + 1}"
            )

        if records["ragged"].any():
            raise InputError(
                f"{place(records['ragged'].arg_true()[0])}: the row does not have the {width} "
                f"cells that the header (line {self._layout.header_line}) names. "
                "Fill in any missing cell, and put quotes around one that holds the delimiter."
            )
        if len(records) and records["total"][-1]:
            raise InputError(f"{place(len(records) - 1)} is a total, not data. Delete it.")
        return records.get_columns()[: len(columns)], place
