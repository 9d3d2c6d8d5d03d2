"""The columns of a table that describe a pulse, as points."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.fields import TIME, meaning_of
from prisim.pulses.vocabulary import pulse_vocabulary
from prisim.storage.location import Location
from prisim.tables.cells import listed, quoted
from prisim.tables.registry import open_table
from prisim.tables.table import Table

USUAL_COLUMNS = ("toa_us", "pri_us", "rf_mhz", "pw_us", "aoa_deg", "amplitude_db")
TIME_WORDS = {"toa", "time", "timestamp", "date", "datetime", "epoch"}
# The time between pulses, or within one, describes a pulse; the time at which it came does not.
DURATION_WORDS = {"delta", "diff", "interval", "rise", "fall", "dwell", "width"}
ID_WORDS = {"id", "uuid", "index", "idx", "row", "no", "nr", "number"}
LABEL_WORDS = {"label", "labels", "emitter", "class", "cluster", "group", "truth", "target"}
LABEL_QUALIFIERS = {"true", "ground", "name", "type"} | ID_WORDS
# Emitters are numbered afresh in each scene.
SCENE = "scene_id"


class Selection(NamedTuple):
    table: Table
    columns: list[str]
    labels: str | None
    """The column of known labels."""
    left_out: dict[str, str]
    """Why each other column was not chosen; empty if the user did the choosing."""

    def describe(self) -> str:
        reasons = dict.fromkeys(self.left_out.values())
        left_out = "; ".join(
            f"{listed([name for name, why in self.left_out.items() if why == reason])} ({reason})"
            for reason in reasons
        )
        return listed(self.columns) + (f", leaving out {left_out}" if left_out else "")


class Points(NamedTuple):
    selection: Selection
    values: np.ndarray
    """A row for each of the table's, in its order."""
    origin: np.ndarray
    """What was taken from each column of integers that floats could not hold."""
    truth: pl.DataFrame | None
    """`label`, null where unknown; and `scene`, where labels count within scenes."""


def role_of(name: str) -> str | None:
    """Whether a column's name marks it as a `time`, an `id` or a `label`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace("ToA", "Toa"))
    words = re.findall(r"[^\W_]+", spaced.lower())
    if LABEL_WORDS & set(words) and set(words) <= LABEL_WORDS | LABEL_QUALIFIERS:
        return "label"
    if not words or words[-1] in ID_WORDS or words[0] in ("unnamed", "index"):
        return "id"
    is_time = bool(TIME_WORDS & set(words)) or words[0] == "t" or meaning_of(name).field == TIME
    return "time" if is_time and not DURATION_WORDS & set(words) else None


def select(
    place: Location, columns: Sequence[str] | None, labels: str | None, group: str | None = None
) -> Selection:
    """Choose the columns, and find the labels, from the table's header."""
    table = open_table(place, pulse_vocabulary(columns or USUAL_COLUMNS), group)
    chosen = [table.require(name) for name in columns or ()]
    if twice := [name for index, name in enumerate(chosen) if name in chosen[:index]]:
        raise InputError(f"Column {quoted(twice[0])} is named twice. Name each column once.")
    if labels is None:
        labels = next((n for n in table.columns if role_of(n) == "label" and n not in chosen), None)
    elif (labels := table.require(labels)) in chosen:
        raise InputError(f"Column {quoted(labels)} cannot be both measured and the known labels.")
    if chosen:
        return Selection(table, chosen, labels, {})

    left_out = {}
    for name in table.columns:
        role = "label" if name == labels else role_of(name)
        if role or name not in table.numeric_columns:
            left_out[name] = role or "not numbers"
    chosen = [name for name in table.columns if name not in left_out]
    if not chosen:
        raise InputError(
            f"{place} has no column of numbers other than times, ids and labels; it has "
            f"{listed(table.columns)}. Name the ones to use with --columns, or `columns` in a job."
        )
    return Selection(table, chosen, labels, left_out)


def read_points(selection: Selection) -> Points:
    table, columns, labels, _ = selection
    named = {"label": labels, "scene": table.find(SCENE)} if labels else {}
    known = {key: name for key, name in named.items() if name and name not in columns}
    frame = table.read(columns, optional=list(known.values()))
    if len(frame) < 2:
        raise InputError(f"{table.source} has one row; distances need at least two.")
    measured = [frame[name].alias("values") for name in columns]
    # Mahalanobis distance needs to know how coarse the floats are.
    single = all(column.dtype == pl.Float32 for column in measured)
    values = np.empty((len(frame), len(columns)), np.float32 if single else np.float64)
    origin = np.zeros(len(columns))
    for index, column in enumerate(measured):
        cells = column.to_numpy()
        if cells.dtype.kind in "iu" and cells.min() > 2**53:
            origin[index] = cells.min()
            cells = cells - cells.min()
        values[:, index] = cells
    truth = pl.DataFrame({key: frame[name] for key, name in known.items()}) if known else None
    return Points(selection, values, origin, truth)
