"""A table in delimited text, as spreadsheets, instruments and people save it."""

import codecs
import logging
from collections.abc import Collection
from functools import partial

import polars as pl

from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.tables.cells import Cells, Place
from prisim.tables.number_text import NUMBER
from prisim.tables.table import POLARS_ERRORS, Table, Vocabulary
from prisim.tables.text_dialect import DELIMITERS
from prisim.tables.text_header import find_structure
from prisim.tables.text_records import RecordReader, Types

MAX_TEXT_BYTES = 4 * 2**30
SAMPLE_BYTES, SAMPLE_LINES = 2**20, 1000  # The header search is in Python, so it sees only these.


class TextTable(Table):
    def __init__(self, location: Location, start: bytes, vocabulary: Vocabulary) -> None:
        """`start` is the beginning of the file, where the header must be."""
        super().__init__(location, [location], "text")
        if location.info().size > MAX_TEXT_BYTES:
            raise InputError(f"{location} is over 4 GiB, the limit for text. Save it as Parquet.")
        text, is_whole_file = self._decode(start), len(start) < SAMPLE_BYTES
        line_end = "\n" if "\n" in text or "\r" not in text else "\r"
        lines = [line.rstrip("\r") for line in text.split(line_end)]
        sample = (lines if is_whole_file else lines[:-1])[:SAMPLE_LINES]
        found = find_structure(sample, vocabulary)
        if found is None:
            raise InputError(
                f"{location} has no header or row in its first {SAMPLE_LINES:,} lines or 1 MiB. "
                "Put a line that names the columns at the top, and each pulse in a row below it."
            )
        self._check_size(0, len(found.names))
        if is_whole_file and not "".join(lines[found.lines_above :]).strip():
            raise self._no_rows()
        first_lines = [line for line in sample[found.lines_above :] if line]
        self._structure, self._reader = found, RecordReader(location, found, line_end, first_lines)
        self.has_header = found.header_line is not None
        self.form |= {"separator": DELIMITERS[found.delimiter], "header_line": found.header_line}
        # Spreadsheets switch to semicolons where the comma is the decimal mark.
        self.usual_decimal_mark = "," if found.delimiter == ";" else "."
        self.columns = [name or f"Unnamed: {index}" for index, name in enumerate(found.names)]
        samples = zip(self.columns, found.sample, strict=True)
        self.numeric_columns = [name for name, cells in samples if _is_mostly_numbers(cells)]
        self.units = {name: u for name, u in zip(self.columns, found.units, strict=False) if u}
        above = lines[: found.header_line - 1 if found.header_line else found.lines_above]
        self._has_title = any(line.strip() and line[0] != "#" for line in above)

    def _decode(self, start: bytes) -> str:
        try:
            # An incremental decoder allows the sample to end within a character.
            text = codecs.getincrementaldecoder("utf-8-sig")().decode(start)
        except UnicodeDecodeError:
            raise self._not_text() from None
        if "\0" in text:
            raise self._not_text()
        if not text.strip():
            raise InputError(f"{self.source} is empty.")
        return text

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.source} is not UTF-8 text, Parquet, HDF5, .npy, .npz or .mat. "
            "Save it as one of these, such as CSV UTF-8."
        )

    def _cells(
        self, columns: list[str], numbers: Collection[str], times: Collection[str]
    ) -> tuple[list[pl.Series], Place]:
        wanted = [self.columns.index(column) for column in columns]
        types = self._infer_types(numbers, times)
        records = self._reader.try_numbers(wanted, types) if types else None
        if records is None:
            records = self._read_as_text(wanted)
        skipped = records["skipped"]
        self._announce_choices(skipped)
        if skipped.any():
            records = records.filter(~skipped)

        def place(row: int) -> str:
            return f"{self.source}, line {self._reader.find_line((~skipped).arg_true()[row])}"

        if records["ragged"].any():
            header = f"the header (line {self._structure.header_line}) names"
            raise InputError(
                f"{place(records['ragged'].arg_true()[0])}: the row does not have the "
                f"{len(self.columns)} cells that {header if self.has_header else 'most have'}. "
                "Fill in any missing cell, and put quotes around one that holds the delimiter."
            )
        if len(records) and records["total"][-1]:
            raise InputError(f"{place(len(records) - 1)} is a total, not data. Delete it.")
        return records.get_columns()[: len(columns)], place

    def _announce_choices(self, skipped: pl.Series) -> None:
        found, announce = self._structure, partial(self.notify, level=logging.INFO)
        if self._has_title and self.has_header:
            announce(f"line {found.header_line} is taken as the header.")
        elif self._has_title:
            announce(f"line {found.lines_above + 1} is taken as the first row.")
        if found.units:
            announce(f"line {found.lines_above} is taken as part of the header.")
        two_integers = len(found.sample) == 2 and "".join(map("".join, found.sample)).isdigit()
        if two_integers and found.delimiter == "," and not self.has_header:
            announce("commas are taken as separators. If they are decimal, add a header.")
        # Empty lines after the last row are not worth a notice.
        if skipped.any() and len(kept := (~skipped).arg_true()) and kept[-1] >= len(kept):
            announce(f"passed over {kept[-1] + 1 - len(kept)} empty or # lines.")

    def _infer_types(self, numbers: Collection[str], times: Collection[str]) -> Types:
        """Take the types of `numbers` from the first rows. Give none if a cell there is faulty."""
        sample = {
            name: pl.Series(cells, dtype=pl.String)
            for name, cells in zip(self.columns, self._structure.sample, strict=True)
            if name in numbers and any(cells)
        }
        try:
            parsed = Cells("", sample, str, self.usual_decimal_mark).numbers(list(sample), times)
        except InputError:
            return {}
        named = zip(sample, parsed, strict=True)
        return {self.columns.index(name): c.dtype for name, c in named if c.dtype.is_numeric()}

    def _read_as_text(self, wanted: list[int]) -> pl.DataFrame:
        try:
            return self._reader.read(wanted, {})
        except POLARS_ERRORS as error:
            if "utf-8" in str(error).lower():
                raise self._not_text() from None
            raise InputError(
                f"{self.source} cannot be split into cells. Check that its quotes come in pairs."
            ) from None


def _is_mostly_numbers(cells: list[str]) -> bool:
    numeric = [bool(NUMBER.fullmatch(cell)) for cell in cells if cell]
    return any(numeric) and 2 * sum(numeric) >= len(numeric)
