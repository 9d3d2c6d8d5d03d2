"""A table in delimited text, as spreadsheets, instruments and people save it."""

import codecs
import logging
import mmap
from collections.abc import Collection
from contextlib import suppress

import polars as pl

from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.tables.cells import Cells, Place, all_finite
from prisim.tables.table import POLARS_ERRORS, Table, Vocabulary, polars_source
from prisim.tables.text_layout import (
    COMMENT,
    DELIMITERS,
    ONE_COLUMN,
    SAMPLE_BYTES,
    SAMPLE_LINES,
    SPACED_CELL,
    SPACES,
    find_layout,
)

MAX_TEXT_BYTES = 4 * 2**30
TOTAL = r"(?i)^\s*(grand )?(totals?|sum):?\s*$"
PADDING = ' \t\r\xa0"'

# The type of number in some of the columns, by their index.
Types = dict[int, pl.DataType]


class TextTable(Table):
    def __init__(self, location: Location, start: bytes, vocabulary: Vocabulary) -> None:
        """`start` is the beginning of the file, where the header must be."""
        super().__init__(location, [location], "text")
        self.location = location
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
        layout = find_layout(whole_lines, vocabulary)
        if layout is None:
            raise InputError(
                f"{location} has no header or row in its first {SAMPLE_LINES:,} lines or 1 MiB. "
                "Put a line that names the columns at the top, and each pulse in a row below it."
            )
        self._check_size(0, len(layout.names))
        if len(start) < SAMPLE_BYTES and not "".join(lines[layout.lines_above :]).strip():
            raise self._no_rows()
        self._layout = layout
        self._body = [line for line in whole_lines[layout.lines_above : SAMPLE_LINES] if line]
        self.has_header = layout.header_line is not None
        self.form |= {"separator": DELIMITERS[layout.delimiter], "header_line": layout.header_line}
        # Spreadsheets switch to semicolons where the comma is taken.
        self.usual_decimal_mark = "," if layout.delimiter == ";" else "."
        self.columns = [name or f"Unnamed: {index}" for index, name in enumerate(layout.names)]
        self.numeric_columns = [
            name for name, numeric in zip(self.columns, layout.numeric, strict=True) if numeric
        ]
        self.units = {name: u for name, u in zip(self.columns, layout.units, strict=False) if u}
        above = lines[: layout.header_line - 1 if layout.header_line else layout.lines_above]
        self._has_title = any(line.strip() and line[0] != "#" for line in above)

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.location} is not UTF-8 text, Parquet, HDF5, .npy, .npz or .mat. "
            "Save it as one of these, such as CSV UTF-8."
        )

    def _cells(
        self, columns: list[str], numbers: Collection[str], times: Collection[str]
    ) -> tuple[list[pl.Series], Place]:
        wanted = [self.columns.index(column) for column in columns]
        records = self._parsed_records(wanted, self._types(numbers, times))
        if records is None:
            records = self._text_records(wanted)
        skipped, lines_above = records["skipped"], self._layout.lines_above
        self._announce(skipped)
        if skipped.any():
            records = records.filter(~skipped)

        def place(row: int) -> str:
            record = (~skipped).arg_true()[row]
            breaks = pl.sum_horizontal(pl.all().str.count_matches(self._line_end, literal=True))
            within_cells = self._scan().head(record).select(breaks.sum()).collect().item()
            return f"{self.location}, line {lines_above + record + within_cells + 1}"

        if records["ragged"].any():
            header = f"the header (line {self._layout.header_line}) names"
            raise InputError(
                f"{place(records['ragged'].arg_true()[0])}: the row does not have the "
                f"{len(self.columns)} cells that {header if self.has_header else 'most have'}. "
                "Fill in any missing cell, and put quotes around one that holds the delimiter."
            )
        if len(records) and records["total"][-1]:
            raise InputError(f"{place(len(records) - 1)} is a total, not data. Delete it.")
        return records.get_columns()[: len(columns)], place

    def _announce(self, skipped: pl.Series) -> None:
        layout, notices = self._layout, []
        if self._has_title and self.has_header:
            notices.append(f"line {layout.header_line} is taken as the header.")
        elif self._has_title:
            notices.append(f"line {layout.lines_above + 1} is taken as the first row.")
        if layout.units:
            notices.append(f"line {layout.lines_above} is taken as part of the header.")
        two_integers = len(layout.sample) == 2 and "".join(map("".join, layout.sample)).isdigit()
        if two_integers and layout.delimiter == "," and not self.has_header:
            notices.append("commas are taken as separators. If they are decimal, add a header.")
        if skipped.any() and len(kept := (~skipped).arg_true()) and kept[-1] >= len(kept):
            notices.append(f"passed over {kept[-1] + 1 - len(kept)} empty or # lines.")
        for notice in notices:
            self.notify(notice, logging.INFO)

    def _types(self, numbers: Collection[str], times: Collection[str]) -> Types:
        """What the first rows hold, where they are sound."""
        sample = {
            name: pl.Series(cells, dtype=pl.String)
            for name, cells in zip(self.columns, self._layout.sample, strict=True)
            if name in numbers and any(cells)
        }
        try:
            parsed = Cells("", sample, str, self.usual_decimal_mark).numbers(list(sample), times)
        except InputError:
            return {}
        return {
            self.columns.index(name): values.dtype
            for name, values in zip(sample, parsed, strict=True)
            if values.dtype.is_numeric()
        }

    def _parsed_records(self, wanted: list[int], types: Types) -> pl.DataFrame | None:
        """Numbers parsed as they are read. None, if a cell needs the closer look that text gets."""
        if not types:
            return None
        with suppress(*POLARS_ERRORS):
            records = self._records(wanted, types)
            skipped = records["skipped"]
            # In one column, only the text tells an empty cell from an empty line.
            if skipped.any() and len(self.columns) == 1:
                return None
            parsed = (records[str(index)] for index in types)
            sound = all(all_finite(c.filter(~skipped) if c.has_nulls() else c) for c in parsed)
            if sound and not records["ragged"].any():
                return records
        return None

    def _text_records(self, wanted: list[int]) -> pl.DataFrame:
        try:
            return self._records(wanted, {})
        except POLARS_ERRORS as error:
            if "utf-8" in str(error).lower():
                raise self._not_text() from None
            raise InputError(
                f"{self.location} cannot be split into cells. Check that its quotes come in pairs."
            ) from None

    def _records(self, wanted: list[int], types: Types) -> pl.DataFrame:
        """The wanted cells of each record, and whether it is `skipped`, `ragged` or a `total`."""
        width, spaced = len(self.columns), self._layout.delimiter == SPACES
        sample = {index: "".join(self._layout.sample[index]) for index in types}
        commas = any("," in cells for cells in sample.values())
        # Told of decimal commas, Polars would still take 1.234 for a little over one.
        native = {} if self._is_padded() or (commas and self._has_points()) else types
        native = {index: dtype for index, dtype in native.items() if not dtype.is_decimal()}
        cells, filled = [], []
        for index in range(width + 1):
            cell = pl.nth(index)
            if index in native or (types and index not in wanted and index < width):
                filled.append(cell.is_not_null())
            else:
                cell = cell.str.strip_chars(PADDING)
                filled.append(cell.str.len_bytes().fill_null(0) > 0)
            if index in types and index not in native:
                # A point among decimal commas must fail to parse.
                cell = cell.str.replace_many([".", ","], ["?", "."]) if commas else cell
                cell = cell.cast(types[index], strict=False)
            cells.append(cell)
        first = pl.lit(None, pl.String) if 0 in native else pl.first()
        # Writers put "" for a lone empty cell, so that it is not taken for an empty line.
        empty = ~pl.any_horizontal(*filled, (first == "").fill_null(False) & (width == 1))
        skipped = empty | first.str.contains(COMMENT).fill_null(False)
        ragged = filled[-1]
        if spaced:
            # Nothing shows which cell is the missing one.
            ragged |= pl.any_horizontal(pl.nth(range(width)).is_null())
        return (
            self._scan(native, commas)
            .select(
                *(cells[index] for index in wanted),
                skipped=skipped,
                ragged=ragged & ~skipped,
                total=first.str.contains(TOTAL),
            )
            .collect(engine="streaming")
        )

    def _has_points(self) -> bool:
        """Whether there may be one below the header."""
        if not self.location.is_local:
            return True
        with (
            self.location.reaching("read"),
            open(self.location.path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            start = 0
            for _ in range(self._layout.lines_above):
                start = content.find(self._line_end.encode(), start) + 1
            return content.find(b".", start) >= 0

    def _is_padded(self) -> bool:
        """Whether the first rows have spaces that Polars would not parse numbers among."""
        delimiter = self._layout.delimiter
        if delimiter == SPACES:
            return any(line.split(SPACES) != line.split() for line in self._body)
        return any(SPACES + delimiter in line + delimiter for line in self._body)

    def _scan(self, types: Types | None = None, decimal_comma: bool = False) -> pl.LazyFrame:
        """A row for each record, with one more cell for any excess. Text, but for `types`."""
        aligned = self._layout.delimiter == SPACES and not types
        names = [str(index) for index in range(len(self.columns) + 1)]
        schema = {name: (types or {}).get(index, pl.String()) for index, name in enumerate(names)}
        # As text, the header is read as a row and dropped: the first row sets Polars's width.
        dropped = int(self.has_header and not types)
        records = pl.scan_csv(
            polars_source(self.location),
            has_header=False,
            skip_lines=self._layout.lines_above - dropped,
            separator=ONE_COLUMN if aligned else self._layout.delimiter,
            quote_char=None if aligned else '"',
            eol_char=self._line_end,
            schema={"0": pl.String} if aligned else schema,
            missing_columns="insert",
            truncate_ragged_lines=True,
            decimal_comma=decimal_comma and bool(types),
            glob=False,
        ).slice(dropped)
        if not aligned:
            return records
        return records.select(pl.first().str.extract_all(SPACED_CELL)).select(
            pl.first().list.get(index, null_on_oob=True).alias(name)
            for index, name in enumerate(names)
        )
