"""Which of a table's columns hold which fields of a pulse, and in what units."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from prisim.errors import InputError
from prisim.pulses import units
from prisim.pulses.fields import FIELDS, PRI, RECORDING_KEYS, TIME, Field, meaning_of, role_of
from prisim.pulses.layout import NO_COLUMN, PulseLayout
from prisim.pulses.vocabulary import pulse_vocabulary
from prisim.tables.cells import listed, quoted
from prisim.tables.registry import open_table
from prisim.tables.table import column_key, name_columns

# A wider matrix without names most likely has a row for each field, not for each pulse.
MAX_UNNAMED_COLUMNS = 64


class Column(NamedTuple):
    name: str
    field: Field
    unit: str | None = None
    unit_from: str | None = None

    @property
    def factor(self) -> Fraction | None:
        """What turns its values into the field's own unit, if that is known."""
        return units.factor(self.unit, self.field.unit) if self.unit else None

    @property
    def read_as(self) -> str:
        return self.field.name if self.factor else self.field.bare_name

    def ask_for_unit(self) -> str:
        cause = f"is in {quoted(self.unit)}, of no known size" if self.unit else "has no unit"
        fix = f"Give it with {_option(self.field.unit_key)}: {units.CHOICES[self.field.unit]}."
        return f"column {quoted(self.name)} {cause}. {fix}"


class Header:
    """A table's columns by role, found without reading its rows.

    Each role is looked up on demand, so that a doubt about an unused column stops nothing.
    """

    def __init__(self, source: Any, layout: PulseLayout, asked: Sequence[str] = ()) -> None:
        """`source` is a path or a frame. The names in `asked` help to find a file's header."""
        _check(layout)
        keys = [*(field.key for field in FIELDS), "label", "recording"]
        given = {key: getattr(layout, f"{key}_column") for key in keys}
        times = [given[field.key] for field in (TIME, PRI) if _names_one(given[field.key])]
        self.layout = layout
        self.table = open_table(source, pulse_vocabulary([*asked, *times]), layout.group)
        self.named = {
            key: self._resolve(name) if _names_one(name) else None
            for key, name in given.items()
            if name is not None
        }
        """The column that an option gives to a role; None where the option turns it off."""
        roles: dict[str, str] = {}
        for key, name in self.named.items():
            if name is not None and roles.setdefault(name, key) != key:
                raise InputError(
                    f"--{roles[name]}-column and --{key}-column both name {quoted(name)}."
                )
        self._free = [name for name in self.table.columns if name not in roles]
        # Beside lists of pulses, a single number describes a whole recording.
        lists = self.table.list_columns
        named_time = self.named.get(TIME.key) or self.named.get(PRI.key)
        in_lists = any(
            name == named_time if named_time else meaning_of(name).field in (TIME, PRI)
            for name in lists
        )
        self._per_pulse = [name for name in self._free if (name in lists) == in_lists]

    @property
    def time_is_assumed(self) -> bool:
        """Whether the table has one column, which nothing says to be arrival times."""
        only = self.table.columns
        unknown = only == self._free[:1] and not meaning_of(only[0]).field
        return unknown and TIME.key not in self.named

    def find_time(self) -> Column | None:
        """Arrival times or, failing those, intervals."""
        if self.time_is_assumed:
            return self.describe(self._free[0], TIME)
        first, second = (PRI, TIME) if self.named.get(PRI.key) else (TIME, PRI)
        return self.find(first) or self.find(second)

    def require_time(self) -> Column:
        table = self.table
        if not table.has_header and len(table.columns) > MAX_UNNAMED_COLUMNS:
            raise InputError(
                f"{table.source} has {len(table.columns):,} columns without names. "
                "Transpose it, so that each pulse has a row of its own."
            )
        if time := self.find_time():
            return time
        if table.has_header:
            has, give = f"no column of arrival times; it has {listed(table.columns)}", "its name"
        else:
            has, give = "no header", f"its number (1 to {len(table.columns)}) and --time-unit"
        raise InputError(
            f"{table.source} has {has}. Say which column holds the times with --time-column "
            f"and {give}, or the intervals with --pri-column."
        )

    def find(self, field: Field) -> Column | None:
        name = self.named[field.key] if field.key in self.named else self._find_by_name(field)
        return None if name is None else self.describe(name, field)

    def find_all(self, fields: Sequence[Field]) -> list[Column]:
        return [column for field in fields if (column := self.find(field))]

    def find_label(self) -> str | None:
        if "label" in self.named:
            return self.named["label"]
        labels = [name for name in self._per_pulse if role_of(name) == "label"]
        return min(labels, key=lambda name: "emitter" not in name.lower(), default=None)

    def find_recording_keys(self) -> list[str]:
        """The columns that tell recordings apart, from the narrowest."""
        if "recording" in self.named:
            return list(filter(None, [self.named["recording"]]))
        return [name for key in RECORDING_KEYS for name in self._free if column_key(name) == key]

    def describe(self, name: str, field: Field) -> Column:
        """The column with its unit: from an option, else from its name or the file's metadata."""
        table, option = self.table, _option(field.unit_key)
        noted = (f"{name}_unit", f"{name}_units", field.unit_key, f"{field.unit_key}s")
        in_notes = next(filter(None, (table.notes.get(column_key(key)) for key in noted)), None)
        sources = {"name": meaning_of(name).unit, "metadata": table.units.get(name) or in_notes}
        stated = [Column(name, field, unit, source) for source, unit in sources.items() if unit]
        known = [column for column in stated if column.factor]
        if unit := getattr(self.layout, field.unit_key):
            given = Column(name, field, unit, option)
            if known and known[0].factor != given.factor:
                table.notify(
                    f"column {quoted(name)} is read in {unit}, as {option} says, "
                    f"though the file says {known[0].unit}."
                )
            return given
        if len({column.factor for column in known}) > 1:
            raise InputError(
                f"{table.source}: column {quoted(name)} is in {known[0].unit} by its name, and in "
                f"{known[1].unit} by the file's metadata. Say which with {option}."
            )
        return next(iter(known + stated), Column(name, field))

    def _resolve(self, name: str) -> str:
        """A column's name, or its number from 1."""
        if not self.table.find(name) and name in name_columns(len(self.table.columns)):
            return self.table.columns[int(name) - 1]
        return self.table.require(name)

    def _find_by_name(self, field: Field) -> str | None:
        """The best alias wins; of two with one alias, the one that states a unit."""
        meanings = [(name, meaning_of(name)) for name in self._per_pulse]
        ranked = [((m.rank, m.unit is None), name) for name, m in meanings if m.field == field]
        best = [name for rank, name in ranked if rank == min(ranked)[0]]
        if len(best) > 1:
            raise InputError(
                f"{self.table.source} has {len(best)} columns for one field: {listed(best)}. "
                f"Choose one with --{field.key}-column."
            )
        return best[0] if best else None


def _option(key: str) -> str:
    return "--" + key.replace("_", "-")


def _names_one(name: str | None) -> bool:
    return name is not None and name.lower() != NO_COLUMN


def _check(layout: PulseLayout) -> None:
    if _names_one(layout.time_column) and _names_one(layout.pri_column):
        raise InputError("Give --time-column or --pri-column, not both.")
    for field in FIELDS:
        unit = getattr(layout, field.unit_key)
        if unit is not None and not units.factor(unit, field.unit):
            raise InputError(
                f"{_option(field.unit_key)} cannot be {quoted(unit)}. "
                f"Give {units.CHOICES[field.unit]}."
            )
