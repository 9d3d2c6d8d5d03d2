"""Find the delimiter and the header of delimited text, from its first lines.

Each delimiter is tried in turn. Under it, the data start at the first row with numbers in the
usual places, and the header is the row above with the best `HeaderEvidence`. The delimiter with the
best `DialectEvidence` wins. Evidence is compared field by field, so the first difference decides.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from prisim.tables.table import Vocabulary, name_columns
from prisim.tables.text_dialect import DELIMITERS, ONE_COLUMN, SPACES, Row, split_rows

# Between spaces, "TOA (us)" is one name, but "(us) (MHz)" are two units.
NAME_WITH_UNIT = re.compile(r'"[^"]*"|[^\s(\[]\S* [(\[][^()\[\]]*[)\]]|\S+')
UNIT_DECORATION = "-=()[]"  # These enclose a unit, or draw a rule below the header.
SETTING_CELLS = 2  # A line such as "PRI (us),100" is a setting. A wider one may be a header.


class HeaderEvidence(NamedTuple):
    fits_uncommented: bool  # The row is as wide as the data, and is no comment.
    has_no_numbers: bool  # A row with numbers is more likely a setting or a faulty row of data.
    fits: bool  # A comment as wide as the data is a header as `numpy.savetxt` writes it.
    uncommented: bool  # A header of the wrong width is still taken, so that this is reported.
    has_known_name: bool  # The row names a column that the caller is after.
    filled_cells: int  # A title fills fewer cells than a header does.
    position: int  # The row nearest to the data is best; without data, the first row is.


class DialectEvidence(NamedTuple):
    has_known_name: bool = False  # The header names a column that the caller is after.
    header_fits: bool = False  # The delimiter splits the header and the data alike.
    is_matrix: bool = False  # There is no header, but the rows are even and mostly numbers.
    has_data: bool = True  # Some row has a number in it.
    well_split: float = 0  # It is the share of numeric cells, or 1 for a header that splits.
    has_no_header: bool = False  # A header with no other evidence for it loses a tie.
    has_columns: bool = False  # Several columns beat one, so a plain 1,5 is two numbers.


class TextStructure(NamedTuple):
    delimiter: str
    evidence: DialectEvidence
    header_line: int | None  # Lines are counted from 1.
    lines_above: int  # Titles, the header and its units take up these lines above the data.
    names: list[str]
    sample: list[list[str]]  # These are the first cells of each column.
    units: Sequence[str] = ()  # These come from a row below the header, if there is one.
    header_end: Row | None = None  # This is the row of units, or else the header itself.


def find_structure(lines: list[str], vocabulary: Vocabulary) -> TextStructure | None:
    """Return None if the lines hold neither a header nor data."""
    trials, fitted_line = [], 0
    present = (d for d in DELIMITERS if d == ONE_COLUMN or any(d in line for line in lines))
    for trial in filter(None, (_Search(lines, d, vocabulary).run() for d in present)):
        if trial.evidence.header_fits and trial.evidence.has_columns:
            if trial.evidence.has_known_name:
                return trial  # No later delimiter can do better.
            fitted_line = max(fitted_line, trial.header_line or 0)
        # Once a header fits, a later delimiter must not win by cutting "Time" out of its
        # "Begin Time (s)". Spaces would cut such a word out of a title above it too.
        fragmented = range(1 if trial.delimiter == SPACES else fitted_line, fitted_line + 1)
        if trial.evidence.header_fits or trial.header_line not in fragmented:
            trials.append(trial)
    return max(trials, key=lambda trial: trial.evidence, default=None)


class _Search:
    def __init__(self, lines: list[str], delimiter: str, vocabulary: Vocabulary) -> None:
        self.delimiter, self.vocabulary = delimiter, vocabulary
        self.rows = list(split_rows(lines, delimiter))
        self.first_data = _find_first_data(self.rows)

    def run(self) -> TextStructure | None:
        first = self.first_data
        above = [row for row in self.rows if first is None or row.line < first.line]
        if first and self.delimiter == SPACES:
            above = [_regroup_words(row, first.width) for row in above]
        units_below = {a.line: b for a, b in pairwise(above) if self._gives_units(a, b)}
        candidates = [r for r in above if self._may_be_header(r) and r not in units_below.values()]
        if first and not any(map(self._is_more_than_title, candidates)):
            return self._try_without_header(first)
        if not candidates:
            return None
        header = max(candidates, key=self._weigh_header)
        return self._try_header(header, units_below.get(header.line))

    def _fits(self, row: Row) -> bool:
        first = self.first_data
        return first is not None and first.width <= row.width <= len(first.cells)

    def _has_known_name(self, row: Row) -> bool:
        return any(map(self.vocabulary.rank, row.cells))

    def _may_be_header(self, row: Row) -> bool:
        return not row.has_numbers or (row.width > SETTING_CELLS and self._has_known_name(row))

    def _is_more_than_title(self, row: Row) -> bool:
        return self._fits(row) or (self._has_known_name(row) and not row.commented)

    def _gives_units(self, header: Row, below: Row) -> bool:
        """Whether at least half the words below a header are units, or there is only a rule."""
        if not self._fits(header) or len(below.cells) < header.width:
            return False
        words = [cell for cell in below.cells if cell.strip(UNIT_DECORATION)]
        if not words:
            return below.text.strip() != "-"  # A lone dash is a missing value.
        return not any(below.numeric) and 2 * sum(map(self.vocabulary.is_unit, words)) >= len(words)

    def _weigh_header(self, row: Row) -> HeaderEvidence:
        return HeaderEvidence(
            fits_uncommented=self._fits(row) and not row.commented,
            has_no_numbers=not row.has_numbers,
            fits=self._fits(row),
            uncommented=not row.commented,
            has_known_name=self._has_known_name(row),
            filled_cells=sum(map(bool, row.cells)),
            position=row.line if self.first_data else -row.line,
        )

    def _try_header(self, header: Row, units_row: Row | None) -> TextStructure:
        uses_delimiter = len(header.cells) > 1 or self.delimiter == ONE_COLUMN
        evidence = DialectEvidence(
            has_known_name=self._has_known_name(header),
            header_fits=self._fits(header) and uses_delimiter,
            has_data=self.first_data is not None,
            well_split=header.width > 1,
            has_columns=header.width > 1,
        )
        names, end = header.cells[: header.width], units_row or header
        units = [cell.strip(UNIT_DECORATION) for cell in units_row.cells] if units_row else []
        last, sample = end.last_line, self._sample_columns(end.last_line, len(names))
        return TextStructure(self.delimiter, evidence, header.line, last, names, sample, units, end)

    def _try_without_header(self, first: Row) -> TextStructure:
        data = [row for row in self.rows if not row.commented and row.has_numbers]
        alike = [row for row in data if len(row.cells) == len(first.cells)]
        # A faulty first row must be reported, not passed over as a title.
        start = next(row for row in data if all(row.numeric) or row is alike[0])
        body, width = data[data.index(start) :], max(row.width for row in alike)
        share = sum(sum(row.numeric) for row in body) / sum(row.width for row in body)
        is_matrix = len(alike) == len(body) and share > 1 / 2
        if self.delimiter == "," and width == 2:
            # The leading zero in 100,05 shows that the comma is a decimal mark.
            is_matrix &= not any(re.fullmatch(r"[+-]?\d+,0\d+", row.text) for row in body)
        evidence = DialectEvidence(
            is_matrix=is_matrix, well_split=share, has_no_header=True, has_columns=width > 1
        )
        above = start.last_line if _counts_columns(start) else start.line - 1
        sample = self._sample_columns(above, width)
        return TextStructure(self.delimiter, evidence, None, above, name_columns(width), sample)

    def _sample_columns(self, lines_above: int, width: int) -> list[list[str]]:
        body = [row.cells for row in self.rows if row.line > lines_above and not row.commented]
        return [[cells[i] if i < len(cells) else "" for cells in body] for i in range(width)]


def _find_first_data(rows: list[Row]) -> Row | None:
    """Find the first row with numbers where most rows have them, unlike "Sample rate,100"."""
    data = [row for row in rows if not row.commented and any(row.numeric)]
    # Counting from the end gives a tie to the later rows, since settings come first.
    usual = Counter(row.numeric for row in reversed(data)).most_common(1)
    return next((row for row in data if row.numeric == usual[0][0]), None)


def _regroup_words(row: Row, width: int) -> Row:
    """Split a row into `width` names if it can be: at spaces, after units, or at wide gaps."""
    at_wide_gaps = re.split(r"\s{2,}", row.text.strip())
    for cells in (row.cells, NAME_WITH_UNIT.findall(row.text), at_wide_gaps):
        if len(cells) == width:
            return replace(row, cells=[cell.strip('"') for cell in cells])
    return row


def _counts_columns(row: Row) -> bool:
    """Whether it is 0,1,2,…, as pandas heads unnamed columns. A mere 0,1 may well be data."""
    filled = [cell for cell in row.cells if cell]
    return len(filled) > 2 and filled == ["0", *name_columns(len(filled) - 1)]
