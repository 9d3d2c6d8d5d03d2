"""Which of a table's columns hold which fields of a pulse, and in what units."""

import os
from fractions import Fraction
from typing import NamedTuple

from prisim.errors import InputError
from prisim.pulses import units
from prisim.pulses.fields import FIELDS, MEASURES, PRI, TIME, Field, meaning_of
from prisim.pulses.layout import NO_COLUMN, PulseLayout
from prisim.pulses.points import role_of
from prisim.pulses.vocabulary import pulse_vocabulary
from prisim.storage.location import Location
from prisim.tables.cells import listed, quoted
from prisim.tables.registry import open_table
from prisim.tables.table import Table, column_key, numbered

# From the narrowest: a sequence is part of a recording. A bare "sequence" often counts pulses.
RECORDING_KEYS = ("sequenceid", "sceneid", "recordingid", "captureid", "scene", "recording")
MAX_UNNAMED_COLUMNS = 64


class Column(NamedTuple):
    name: str
    field: Field
    unit: str | None = None
    unit_from: str | None = None

    @property
    def factor(self) -> Fraction | None:
        return units.factor(self.unit, self.field.unit) if self.unit else None

    @property
    def read_as(self) -> str:
        return self.field.name if self.factor else self.field.name.partition("_")[0]


class PulseColumns(NamedTuple):
    table: Table
    layout: PulseLayout
    time: Column | None
    """Arrival times, or intervals."""
    measures: list[Column]
    label: str | None
    recording: list[str]
    time_is_assumed: bool
    """The table's only column, which nothing says to be arrival times."""


def option(key: str) -> str:
    return "--" + key.replace("_", "-")


def open_pulses(path: str | os.PathLike[str] | Location, layout: PulseLayout) -> PulseColumns:
    """Choose the columns from the header alone."""
    _check(layout)
    asked = [name for name in (layout.time_column, layout.pri_column) if name and _names_one(name)]
    table = open_table(path, pulse_vocabulary(asked), layout.group)
    if not table.has_header and len(table.columns) > MAX_UNNAMED_COLUMNS:
        raise InputError(
            f"{table.source} has {len(table.columns):,} columns without names. "
            "Transpose it, so that each pulse has a row of its own."
        )
    keys = [*(field.key for field in FIELDS), "label", "recording"]
    given = {key: name for key in keys if (name := getattr(layout, f"{key}_column")) is not None}
    chosen = {key: _column(table, name) for key, name in given.items() if _names_one(name)}
    for key, name in chosen.items():
        if (first := next(k for k in chosen if chosen[k] == name)) != key:
            raise InputError(f"--{first}-column and --{key}-column both name {quoted(name)}.")
    free = [name for name in table.columns if name not in chosen.values()]

    def column_of(field: Field, among: list[str]) -> Column | None:
        name = chosen.get(field.key) if field.key in given else _by_name(table, field, among)
        return _with_unit(table, layout, field, name) if name else None

    time = column_of(PRI, free) if PRI.key in chosen else None
    time = time or column_of(TIME, free) or column_of(PRI, free)
    bare = table.columns == free[:1] and not meaning_of(free[0]).field and TIME.key not in given
    if bare:
        time = _with_unit(table, layout, TIME, free[0])
    # Beside lists of pulses, a single number describes the whole row.
    in_lists = time is not None and time.name in table.list_columns
    alike = [name for name in free if (name in table.list_columns) == in_lists and not bare]
    measures = [column for field in MEASURES if (column := column_of(field, alike))]
    label = chosen.get("label") if "label" in given else _label(alike)
    if "recording" in given:
        recording = [chosen["recording"]] if "recording" in chosen else []
    else:
        recording = [name for key in RECORDING_KEYS for name in free if column_key(name) == key]
    return PulseColumns(table, layout, time, measures, label, recording, bare)


def no_time_column(table: Table) -> InputError:
    if table.has_header:
        has, give = f"no column of arrival times; it has {listed(table.columns)}", "its name"
    else:
        has, give = "no header", f"its number (1 to {len(table.columns)}) and --time-unit"
    return InputError(
        f"{table.source} has {has}. Say which column holds the times with --time-column "
        f"and {give}, or the intervals with --pri-column."
    )


def no_unit(column: Column) -> str:
    cause = f"is in {quoted(column.unit)}, of no known size" if column.unit else "has no unit"
    fix = f"Give it with {option(column.field.unit_key)}: {units.CHOICES[column.field.unit]}."
    return f"column {quoted(column.name)} {cause}. {fix}"


def _names_one(name: str | None) -> bool:
    return name is not None and name.lower() != NO_COLUMN


def _check(layout: PulseLayout) -> None:
    if _names_one(layout.time_column) and _names_one(layout.pri_column):
        raise InputError("Give --time-column or --pri-column, not both.")
    for field in FIELDS:
        unit = getattr(layout, field.unit_key)
        if unit is not None and not units.factor(unit, field.unit):
            raise InputError(
                f"{option(field.unit_key)} cannot be {quoted(unit)}. "
                f"Give {units.CHOICES[field.unit]}."
            )


def _column(table: Table, name: str) -> str:
    if not table.find(name) and name in numbered(len(table.columns)):
        return table.columns[int(name) - 1]
    return table.require(name)


def _by_name(table: Table, field: Field, among: list[str]) -> str | None:
    meanings = [(name, meaning_of(name)) for name in among]
    ranked = [(m.rank, m.unit is None, name) for name, m in meanings if m.field == field]
    top = min(ranked, default=None)
    best = [name for *rank, name in ranked if top and tuple(rank) == top[:2]]
    if len(best) > 1:
        raise InputError(
            f"{table.source} has {len(best)} columns for one field: {listed(best)}. "
            f"Choose one with --{field.key}-column."
        )
    return best[0] if best else None


def _label(among: list[str]) -> str | None:
    labels = [name for name in among if role_of(name) == "label"]
    return min(labels, key=lambda name: "emitter" not in name.lower(), default=None)


def _with_unit(table: Table, layout: PulseLayout, field: Field, name: str) -> Column:
    noted = (f"{name}_unit", f"{name}_units", field.unit_key, f"{field.unit_key}s")
    in_notes = next(filter(None, (table.notes.get(column_key(key)) for key in noted)), None)
    stated = [
        Column(name, field, unit, source)
        for unit, source in (
            (meaning_of(name).unit, "name"),
            (table.units.get(name) or in_notes, "metadata"),
        )
        if unit
    ]
    known = [column for column in stated if column.factor]
    if unit := getattr(layout, field.unit_key):
        given = Column(name, field, unit, option(field.unit_key))
        if known and known[0].factor != given.factor:
            table.notify(
                f"column {quoted(name)} is read in {unit}, as {given.unit_from} says, "
                f"though the file says {known[0].unit}."
            )
        return given
    if len({column.factor for column in known}) > 1:
        raise InputError(
            f"{table.source}: column {quoted(name)} is in {known[0].unit} by its name, and in "
            f"{known[1].unit} by the file's metadata. Say which with {option(field.unit_key)}."
        )
    return next(iter(known + stated), Column(name, field))
