"""Find the delimiter and the header of delimited text, from its first lines.

Each delimiter is tried in turn. Under it, the data start at the first row with numbers in the
usual places, and the header is the row above with the best `HeaderEvidence`. The delimiter with the
best `DialectEvidence` wins. Evidence is compared field by field, so the first difference decides.
"""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from prisim.tables.table import Vocabulary, numbered
from prisim.tables.text_dialect import DELIMITERS, ONE_COLUMN, SPACES, Row, split_rows

# Between spaces, "TOA (us)" is one name, but "(us) (MHz)" are two units.
NAME_WITH_UNIT = re.compile(r'"[^"]*"|[^\s(\[]\S* [(\[][^()\[\]]*[)\]]|\S+')
UNIT_DECORATION = "-=()[]"  # These enclose a unit, or draw a rule below the header.
SETTING_CELLS = 2  # A line such as "PRI (us),100" is a setting. A wider one may be a header.


class TextStructure(NamedTuple):
    delimiter: str
    header_line: int | None  # Lines are counted from 1.
    lines_above: int  # Titles, the header and its units take up these lines above the data.
    names: list[str]
    units: list[str]  # These come from a row below the header, if there is one.
    sample: list[list[str]]  # These are the first cells of each column.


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
    well_split: float = 0  # The share of cells that are numbers; with a header, 1 if it splits.
    has_no_header: bool = False  # A header with nothing above in its favour loses a tie.
    has_columns: bool = False  # There are several, so a plain 1,5 is taken as two numbers.


Trial = tuple[DialectEvidence, TextStructure]


def find_structure(lines: list[str], vocabulary: Vocabulary) -> TextStructure | None:
    """Return None if the lines hold neither a header nor data."""
    trials: list[Trial] = []
    for delimiter in DELIMITERS:
        if delimiter != ONE_COLUMN and not any(delimiter in line for line in lines):
            continue
        trial = _HeaderSearch(lines, delimiter, vocabulary).run()
        if trial is None:
            continue
        evidence, structure = trial
        if evidence.has_known_name and evidence.header_fits and evidence.has_columns:
            return structure  # No later delimiter can do better.
        trials.append(trial)
    return max(trials, key=lambda trial: trial[0])[1] if trials else None


class _HeaderSearch:
    def __init__(self, lines: list[str], delimiter: str, vocabulary: Vocabulary) -> None:
        self.delimiter, self.vocabulary = delimiter, vocabulary
        self.rows = list(split_rows(lines, delimiter))
        self.first_data = _find_first_data(self.rows)

    def run(self) -> Trial | None:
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

    def _try_header(self, header: Row, units_row: Row | None) -> Trial:
        uses_delimiter = len(header.cells) > 1 or self.delimiter == ONE_COLUMN
        evidence = DialectEvidence(
            has_known_name=self._has_known_name(header),
            header_fits=self._fits(header) and uses_delimiter,
            has_data=self.first_data is not None,
            well_split=header.width > 1,
            has_columns=header.width > 1,
        )
        names, end = header.cells[: header.width], (units_row or header).last_line
        units = [cell.strip(UNIT_DECORATION) for cell in units_row.cells] if units_row else []
        sample = self._sample_columns(end, len(names))
        return evidence, TextStructure(self.delimiter, header.line, end, names, units, sample)

    def _try_without_header(self, first: Row) -> Trial:
        data = [row for row in self.rows if not row.commented and row.has_numbers]
        alike = [row for row in data if len(row.cells) == len(first.cells)]
        # A faulty first row must be reported, not passed over as a title.
        start = next(row for row in data if all(row.numeric) or row is alike[0])
        body, width = data[data.index(start) :], max(row.width for row in alike)
        even = len(alike) == len(body)
        if self.delimiter == "," and width == 2:
            # The leading zero in 100,05 shows that the comma is a decimal mark.
            even &= not any(re.fullmatch(r"[+-]?\d+,0\d+", row.text) for row in body)
        share = sum(sum(row.numeric) for row in body) / sum(row.width for row in body)
        is_matrix = even and share > 1 / 2
        evidence = DialectEvidence(
            is_matrix=is_matrix, well_split=share, has_no_header=True, has_columns=width > 1
        )
        above = start.last_line if _counts_columns(start) else start.line - 1
        sample = self._sample_columns(above, width)
        return evidence, TextStructure(self.delimiter, None, above, numbered(width), [], sample)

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
    return len(filled) > 2 and filled == ["0", *numbered(len(filled) - 1)]
