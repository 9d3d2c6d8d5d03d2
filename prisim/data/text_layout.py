"""Find the delimiter and the header of delimited text, from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from prisim.data.table import GROUPING_SPACES, column_key

SAMPLE_BYTES = 2**20
SAMPLE_LINES = 1000
SPACES = " "
# Stands for "no delimiter": in a file of one column, a comma can only be part of a number.
ONE_COLUMN = "\x1f"
# On a tie the earlier wins: commas and spaces also occur within cells.
DELIMITERS = ("\t", ";", "|", ",", SPACES, ONE_COLUMN)
SPACED_CELL = r'"[^"]*"|\S+'
# "#7" may be a name and "#N/A" a spreadsheet's error, so below the header a space must follow.
COMMENT = r"^#+(\s|$)"
NUMBER = re.compile(rf"[+-]?(\d[\d.,{GROUPING_SPACES}]*|[.,]\d+)([eE][+-]?\d+)?")


class Layout(NamedTuple):
    delimiter: str
    header_line: int
    """Counted from 1."""
    names: list[str]
    numeric: list[bool]
    """For each column, whether most of its first cells are numbers."""


class _Row(NamedTuple):
    line: int
    cells: list[str]
    commented: bool

    @property
    def numbers(self) -> tuple[bool, ...]:
        return tuple(NUMBER.fullmatch(cell) is not None for cell in self.cells)

    @property
    def width(self) -> int:
        """Without the empty cells that spreadsheets pad a row with."""
        return max(index for index, cell in enumerate(self.cells, 1) if cell)


def find_layout(lines: list[str], expected: Sequence[str]) -> Layout | None:
    """The reading under which a line of names best fits the rows below it, if there is one."""
    keys = set(map(column_key, expected))
    readings = [_reading(lines[:SAMPLE_LINES], delimiter, keys) for delimiter in DELIMITERS]
    return max(filter(None, readings), key=lambda reading: reading[0], default=(0, None))[1]


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return [cell.strip('"') for cell in re.findall(SPACED_CELL, line)]
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def _reading(
    lines: list[str], delimiter: str, keys: set[str]
) -> tuple[tuple[bool, ...], Layout] | None:
    rows = []
    for number, line in enumerate(lines, 1):
        # NumPy's savetxt writes its header as a comment.
        cells = _split(re.sub(COMMENT, "", line), delimiter)
        if any(cells):
            rows.append(_Row(number, cells, re.match(COMMENT, line) is not None))
    shapes = {row.line: row.numbers for row in rows}
    data = [row for row in rows if not row.commented and any(shapes[row.line])]
    # A line such as "Sample rate,100" has a number too, but not where the rows have theirs.
    usual = Counter(shapes[row.line] for row in reversed(data)).most_common(1)
    first = next((row for row in data if shapes[row.line] == usual[0][0]), None)

    def names_expected(row: _Row) -> bool:
        return not keys.isdisjoint(map(column_key, row.cells))

    def fits(row: _Row) -> bool:
        return first is not None and first.width <= row.width <= len(first.cells)

    above = [row for row in rows if first is None or row.line < first.line]
    candidates = [row for row in above if names_expected(row) or not any(shapes[row.line])]
    if not candidates:
        return None
    header = max(
        candidates,
        key=lambda row: (
            fits(row) and not row.commented and names_expected(row),
            fits(row) and not row.commented,
            fits(row),
            not row.commented,
            names_expected(row),
            sum(map(bool, row.cells)),
            row.line if first else -row.line,
        ),
    )
    body = [row for row in rows if row.line > header.line and not row.commented]
    numeric = []
    for index in range(header.width):
        filled = [shapes[row.line][index] for row in body if any(row.cells[index : index + 1])]
        numeric.append(any(filled) and 2 * sum(filled) >= len(filled))
    merit = (
        names_expected(header),
        fits(header) and (len(header.cells) > 1 or delimiter == ONE_COLUMN),
        first is not None,
        header.width > 1,
    )
    return merit, Layout(delimiter, header.line, header.cells[: header.width], numeric)
