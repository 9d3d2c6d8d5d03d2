"""Read all the rows of delimited text with Polars, once its structure is known."""

import mmap
from contextlib import suppress
from typing import NamedTuple

import polars as pl

from prisim.storage.location import Location
from prisim.tables.cells import all_finite
from prisim.tables.table import POLARS_ERRORS, polars_source
from prisim.tables.text_dialect import COMMENT, ONE_COLUMN, SPACED_CELL, SPACES
from prisim.tables.text_header import TextStructure

TOTAL = r"(?i)^\s*(grand )?(totals?|sum):?\s*$"
PADDING = ' \t\r\xa0"'
Types = dict[int, pl.DataType]  # Columns that are parsed as numbers have a type, by their index.


class RecordReader(NamedTuple):
    location: Location
    structure: TextStructure
    line_end: str
    first_lines: list[str]  # These are the first lines of data.

    def try_numbers(self, wanted: list[int], types: Types) -> pl.DataFrame | None:
        """Parse while reading, which is quick. Return None if any cell needs a look as text."""
        with suppress(*POLARS_ERRORS):
            records = self.read(wanted, types)
            skipped = records["skipped"]
            # In one column, only the text tells an empty cell from an empty line.
            if skipped.any() and len(self.structure.names) == 1:
                return None
            parsed = (records[str(index)] for index in types)
            sound = all(all_finite(c.filter(~skipped) if c.has_nulls() else c) for c in parsed)
            if sound and not records["ragged"].any():
                return records
        return None

    def read(self, wanted: list[int], types: Types) -> pl.DataFrame:
        """Return each record's wanted cells, and whether it is `skipped`, `ragged` or a `total`."""
        width = len(self.structure.names)
        decimal_comma = any("," in "".join(self.structure.sample[index]) for index in types)
        # Told of decimal commas, Polars would still take 1.234 for a little over one.
        scan_as_text = self._is_padded() or (decimal_comma and self._may_have_points())
        scanned = {} if scan_as_text else {i: t for i, t in types.items() if not t.is_decimal()}
        cells, filled = [], []
        for index in range(width + 1):
            cell = pl.nth(index)
            if index in scanned or (types and index not in wanted and index < width):
                filled.append(cell.is_not_null())
            else:
                cell = cell.str.strip_chars(PADDING)
                filled.append(cell.str.len_bytes().fill_null(0) > 0)
            if index in types and index not in scanned:
                # A point among decimal commas must fail to parse.
                cell = cell.str.replace_many([".", ","], ["?", "."]) if decimal_comma else cell
                cell = cell.cast(types[index], strict=False)
            cells.append(cell)
        first = pl.lit(None, pl.String) if 0 in scanned else pl.first()
        # Writers put "" for a lone empty cell, so that it is not taken for an empty line.
        empty = ~pl.any_horizontal(*filled, (first == "").fill_null(False) & (width == 1))
        skipped = empty | first.str.contains(COMMENT.pattern).fill_null(False)
        ragged, total = filled[width], first.str.contains(TOTAL)
        if self.structure.delimiter == SPACES:
            # A short row is refused too, since spaces do not show which cell is missing.
            ragged |= pl.any_horizontal(pl.nth(range(width)).is_null())
        records = self._scan(scanned, decimal_comma)
        flags = {"skipped": skipped, "ragged": ragged & ~skipped, "total": total}
        return records.select(*(cells[i] for i in wanted), **flags).collect(engine="streaming")

    def find_line(self, record: int) -> int:
        """Return the line on which a record starts. Quoted cells above it may hold line breaks."""
        breaks = pl.sum_horizontal(pl.all().str.count_matches(self.line_end, literal=True))
        within_cells = self._scan({}).head(record).select(breaks.sum()).collect().item()
        return self.structure.lines_above + record + within_cells + 1

    def _may_have_points(self) -> bool:
        """Search the data for a ".". A remote file is not fetched for this."""
        if not self.location.is_local:
            return True
        with (
            self.location.reaching("read"),
            open(self.location.path, "rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            start = 0
            for _ in range(self.structure.lines_above):
                start = content.find(self.line_end.encode(), start) + 1
            return content.find(b".", start) >= 0

    def _is_padded(self) -> bool:
        """Whether the first rows have spare spaces, which keep Polars from parsing numbers."""
        delimiter = self.structure.delimiter
        if delimiter == SPACES:
            return any(line.split(SPACES) != line.split() for line in self.first_lines)
        return any(SPACES + delimiter in line + delimiter for line in self.first_lines)

    def _scan(self, types: Types, decimal_comma: bool = False) -> pl.LazyFrame:
        """Scan cells as text, but for `types`. One more column catches any cell too many."""
        structure = self.structure
        # Polars cannot split at runs of spaces, so such lines are read whole and split afterwards.
        aligned = structure.delimiter == SPACES and not types
        names = [str(index) for index in range(len(structure.names) + 1)]
        schema = {name: types.get(index, pl.String()) for index, name in enumerate(names)}
        # The first row sets Polars's width, so among text the header is read too, and dropped.
        dropped = None if types or aligned else structure.header_end
        records = pl.scan_csv(
            polars_source(self.location),
            has_header=False,
            skip_lines=dropped.line - 1 if dropped else structure.lines_above,
            separator=ONE_COLUMN if aligned else structure.delimiter,
            quote_char=None if aligned else '"',
            eol_char=self.line_end,
            schema={"0": pl.String} if aligned else schema,
            missing_columns="insert",
            extra_columns="ignore",
            truncate_ragged_lines=True,
            decimal_comma=decimal_comma and bool(types),
            glob=False,
        ).slice(1 if dropped else 0)
        if not aligned:
            return records
        return records.select(pl.first().str.extract_all(SPACED_CELL.pattern)).select(
            pl.first().list.get(index, null_on_oob=True).alias(name)
            for index, name in enumerate(names)
        )
