"""Find the delimiter and the header of delimited text, from its first lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from prisim.tables.cells import CLOCK, DATE, GROUPING_SPACES
from prisim.tables.table import Vocabulary, numbered

SAMPLE_BYTES = 2**20
SAMPLE_LINES = 1000
SPACES = " "
# Stands for "no delimiter": in a file of one column, a comma can only be part of a number.
ONE_COLUMN = "\x1f"
# On a tie the earlier wins: commas and spaces also occur within cells.
DELIMITERS = {
    "\t": "tab",
    ";": "semicolon",
    "|": "bar",
    ",": "comma",
    SPACES: "spaces",
    ONE_COLUMN: "none",
}
SPACED_CELL = r'"[^"]*"|\S+'
# "#7" may be a name and "#N/A" a spreadsheet's error, so below the header a space must follow.
COMMENT = r"^#+(\s|$)"
NUMBER = re.compile(
    rf"[+-]?((\d+([.,{GROUPING_SPACES}]\d{{3}})*([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?|nan|inf)", re.I
)
STAMP = re.compile(f"({DATE})?{CLOCK}")
# Between spaces, "TOA (us)" is one name, and "(us) (MHz)" are two units.
SPACED_NAME = re.compile(r'"[^"]*"|[^\s(\[]\S* [(\[][^()\[\]]*[)\]]|\S+')


class Layout(NamedTuple):
    delimiter: str
    header_line: int | None
    """Counted from 1."""
    lines_above: int
    """Above the first row of data: titles, the header and its units."""
    names: list[str]
    units: list[str]
    """From a row below the header, if there is one."""
    sample: list[list[str]]
    """The first cells of each column."""

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether most of its first cells are numbers."""
        filled = [[bool(NUMBER.fullmatch(c)) for c in cells if c] for cells in self.sample]
        return [any(numbers) and 2 * sum(numbers) >= len(numbers) for numbers in filled]


@dataclass
class _Row:
    line: int
    text: str
    cells: list[str]
    commented: bool

    @cached_property
    def numbers(self) -> tuple[bool, ...]:
        return tuple(bool(NUMBER.fullmatch(cell) or STAMP.match(cell)) for cell in self.cells)

    @property
    def width(self) -> int:
        """Without the empty cells that spreadsheets pad a row with."""
        return max(index for index, cell in enumerate(self.cells, 1) if cell)

    @property
    def has_values(self) -> bool:
        """Even if the delimiter is not the row's own."""
        return any(self.numbers) or bool(re.fullmatch(r"[\s,;|.+-]*\d[\d\s,;|eE.+-]*", self.text))

    def holds_units(self, vocabulary: Vocabulary) -> bool:
        """Or a rule, such as `----- ---`."""
        words = [cell for cell in self.cells if cell.strip("-=()[]")]
        if not words:
            return self.text.strip() != "-"
        return not any(self.numbers) and 2 * sum(map(vocabulary.is_unit, words)) >= len(words)


_Reading = tuple[tuple[float, ...], Layout]


def find_layout(lines: list[str], vocabulary: Vocabulary) -> Layout | None:
    """The reading under which a line of names best fits the rows below it, or they each other."""
    sample = lines[:SAMPLE_LINES]
    # Without the delimiter, these would all repeat the last reading.
    present = [d for d in DELIMITERS if d == ONE_COLUMN or any(d in line for line in sample)]
    readings = [_reading(sample, delimiter, vocabulary) for delimiter in present]
    return max(filter(None, readings), key=lambda reading: reading[0], default=(0, None))[1]


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return [cell.strip('"') for cell in re.findall(SPACED_CELL, line)]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def _respaced(row: _Row, width: int) -> _Row:
    """The row split into `width` names with spaces in them, if it can be."""
    for cells in (row.cells, SPACED_NAME.findall(row.text), re.split(r"\s{2,}", row.text.strip())):
        if len(cells) == width:
            return _Row(row.line, row.text, [cell.strip('"') for cell in cells], row.commented)
    return row


def _reading(lines: list[str], delimiter: str, vocabulary: Vocabulary) -> _Reading | None:
    rows = []
    for number, line in enumerate(lines, 1):
        # NumPy's savetxt writes its header as a comment.
        text = re.sub(COMMENT, "", line)
        if any(cells := _split(text, delimiter)):
            rows.append(_Row(number, text, cells, text != line))
    data = [row for row in rows if not row.commented and any(row.numbers)]
    # A line such as "Sample rate,100" has a number too, but not where the rows have theirs.
    usual = Counter(row.numbers for row in reversed(data)).most_common(1)
    first = next((row for row in data if row.numbers == usual[0][0]), None)

    def names_expected(row: _Row) -> bool:
        return any(map(vocabulary.rank, row.cells))

    def fits(row: _Row) -> bool:
        return first is not None and first.width <= row.width <= len(first.cells)

    above = [row for row in rows if first is None or row.line < first.line]
    if first and delimiter == SPACES:
        above = [_respaced(row, first.width) for row in above]
    units = {
        header.line: below
        for header, below in pairwise(above)
        if fits(header) and below.holds_units(vocabulary) and len(below.cells) >= header.width
    }
    candidates = [
        row
        for row in above
        if (not row.has_values or (row.width > 2 and names_expected(row)))
        and row not in units.values()
    ]
    if first and not any(
        fits(row) or (names_expected(row) and not row.commented) for row in candidates
    ):
        return _without_header(rows, first, delimiter)
    if not candidates:
        return None
    header = max(
        candidates,
        key=lambda row: (
            fits(row) and not row.commented and names_expected(row) and not row.has_values,
            fits(row) and not row.commented,
            not row.has_values,
            fits(row) and names_expected(row),
            fits(row),
            not row.commented,
            names_expected(row),
            sum(map(bool, row.cells)),
            row.line if first else -row.line,
        ),
    )
    last = units.get(header.line, header)
    merit = (
        names_expected(header),
        fits(header) and (len(header.cells) > 1 or delimiter == ONE_COLUMN),
        first is not None,
        header.width > 1,
    )
    names = header.cells[: header.width]
    own_units = [] if last is header else [cell.strip("-=()[]") for cell in last.cells]
    sample = _sample(rows, last.line, len(names))
    return merit, Layout(delimiter, header.line, last.line, names, own_units, sample)


def _without_header(rows: list[_Row], first: _Row, delimiter: str) -> _Reading:
    data = [row for row in rows if not row.commented and row.has_values]
    # A faulty first row is not taken for a title: it must be reported.
    start = next(row for row in data if all(row.numbers) or len(row.cells) == len(first.cells))
    body = [row for row in data if row.line >= start.line]
    width = max(row.width for row in body if len(row.cells) == len(first.cells))
    even = all(len(row.cells) == len(first.cells) for row in body)
    if delimiter == "," and width == 2:
        # 100,05 is one number.
        even &= not any(re.fullmatch(r"[+-]?\d+,0\d+", row.text) for row in body)
    numeric_share = sum(sum(row.numbers) for row in body) / sum(row.width for row in body)
    # pandas names unnamed columns 0, 1, 2.
    filled = [cell for cell in start.cells if cell]
    counted = len(filled) > 2 and filled == ["0", *numbered(len(filled) - 1)]
    lines_above = start.line - (not counted)
    sample = _sample(rows, lines_above, width)
    merit = (False, False, 1 + (even and numeric_share > 0.5), numeric_share, width > 1)
    return merit, Layout(delimiter, None, lines_above, numbered(width), [], sample)


def _sample(rows: list[_Row], lines_above: int, width: int) -> list[list[str]]:
    body = [row.cells for row in rows if row.line > lines_above and not row.commented]
    return [["".join(cells[index : index + 1]) for cells in body] for index in range(width)]
