"""The dialects of delimited text: how each delimiter, with quotes, splits lines into rows."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from prisim.tables.number_text import NUMBER, TIMESTAMP

SPACES = " "  # Any run of white space divides cells, as in aligned columns.
ONE_COLUMN = "\x1f"  # No text holds this, so lines stay whole and "1,5" is one number.
# The earlier delimiter is preferred, because commas and spaces also occur within cells.
DELIMITERS = {"\t": "tab", ";": "semicolon", "|": "bar", ",": "comma"}
DELIMITERS |= {SPACES: "spaces", ONE_COLUMN: "none"}
SPACED_CELL = re.compile(r'"[^"]*"|\S+')
# A space must follow the mark, since "#7" may be a name and "#N/A" is a spreadsheet's error.
COMMENT = re.compile(r"^#+(\s|$)")


@dataclass
class Row:
    line: int  # Lines are counted from 1.
    last_line: int  # This is later than `line` if a quoted cell holds a line break.
    text: str
    cells: list[str]
    commented: bool

    @cached_property
    def numeric(self) -> tuple[bool, ...]:
        """For each cell, whether it is a number or a timestamp."""
        return tuple([bool(NUMBER.fullmatch(cell) or TIMESTAMP.match(cell)) for cell in self.cells])

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones that spreadsheets pad a row with."""
        return max(index for index, cell in enumerate(self.cells, 1) if cell)

    @property
    def has_numbers(self) -> bool:
        """Whether a cell is a number, or the line is all numbers with some other delimiter."""
        return any(self.numeric) or bool(re.fullmatch(r"[\s,;|.+-]*\d[\d\s,;|eE.+-]*", self.text))


def split_rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    """Yield the rows that are not empty. Comments are kept: `numpy.savetxt` puts names in one."""
    last_line = 0
    for record in _join_quoted_lines(lines, delimiter):
        line, last_line = last_line + 1, last_line + 1 + record.count("\n")
        # A name that is wrapped within its cell is read as if it were on one line.
        unwrapped = re.sub(r" ?\n", " ", record) if last_line > line else record
        text = COMMENT.sub("", unwrapped)
        if any(cells := _split_cells(text, delimiter)):
            yield Row(line, last_line, text, cells, commented=text != unwrapped)


def _join_quoted_lines(lines: list[str], delimiter: str) -> list[str]:
    """Join the lines that a quoted cell spans. A stray quote, as in `12" dish`, joins nothing."""
    if not any(line.count('"') % 2 for line in lines):
        return lines
    mark = re.escape(delimiter)
    quoted_cell = rf'(?:^|{mark}) ?"(?:[^"]|"")*+"(?= ?(?:{mark}|$))'
    return re.findall(rf"^(?:#+ .*|(?:{quoted_cell}|.)*+)", "\n".join(lines), re.MULTILINE)


def _split_cells(text: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return [cell.strip('"') for cell in SPACED_CELL.findall(text)]
    cells = text.split(delimiter)
    if '"' in text:
        with suppress(csv.Error):
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]
