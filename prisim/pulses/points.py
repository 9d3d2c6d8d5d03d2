"""A table's rows as points to cluster: which columns are coordinates, and which are angles."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.pulses.columns import Column, Header
from prisim.pulses.fields import AMPLITUDE, AOA, FIELDS, MEASURES, OTHER, meaning_of, role_of
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.reader import read_columns
from prisim.pulses.units import infer_full_turn
from prisim.tables.cells import listed, quoted
from prisim.tables.table import column_key

# Emitters are numbered afresh in each scene, but keep their labels from recording to recording.
SCENE_KEYS = ("sceneid", "scene")
LARGEST_EXACT_INTEGER = 2**53  # in float64


class Selection(NamedTuple):
    header: Header
    coordinates: list[Column]
    labels: str | None
    """The column of known labels."""
    left_out: dict[str, str]
    """Why each other column was not chosen; empty if the user did the choosing."""

    @property
    def columns(self) -> list[str]:
        return [column.name for column in self.coordinates]

    def describe(self) -> str:
        angles = [column.name for column in self.coordinates if column.field == AOA]
        left_out = "; ".join(
            f"{listed([name for name, why in self.left_out.items() if why == reason])} ({reason})"
            for reason in dict.fromkeys(self.left_out.values())
        )
        return (
            listed(self.columns)
            + (f", with {listed(angles)} on a circle" if angles else "")
            + (f", leaving out {left_out}" if left_out else "")
        )


class Points(NamedTuple):
    selection: Selection
    values: np.ndarray
    """A row for each of the table's, in its order and its units."""
    origin: np.ndarray
    """What was taken from each column of integers that floats could not hold."""
    full_turns: dict[int, float]
    """For each column of angles, by its position, the value at which its circle closes."""
    labels: pl.Series | None
    scenes: pl.Series | None
    """Each point's scene, if the labels are of several."""
    source_rows: np.ndarray | None
    """Each point's row in the table, if only one recording was read."""


def select_coordinates(
    source: Any, columns: Sequence[str] | None = None, layout: PulseLayout = BY_NAME
) -> Selection:
    """Choose the coordinates, and find the labels, from the table's header."""
    header = Header(source, layout, columns or [field.name for field in FIELDS])
    table, labels = header.table, header.find_label()
    chosen = [table.require(name) for name in columns or ()]
    if twice := [name for index, name in enumerate(chosen) if name in chosen[:index]]:
        raise InputError(f"Column {quoted(twice[0])} is named twice. Name each column once.")
    if labels in chosen and "label" in header.named:
        raise InputError(f"Column {quoted(labels)} cannot be both measured and the known labels.")
    left_out = {}
    if not chosen:
        reasons = {name: _find_reason_to_omit(header, name) for name in table.columns}
        # Amplitude is better than nothing.
        kept = None if None in reasons.values() else AMPLITUDE.key
        chosen = [name for name, reason in reasons.items() if reason == kept]
        left_out = {name: reason for name, reason in reasons.items() if reason and reason != kept}
    if not chosen:
        raise InputError(
            f"{table.source} has no column of numbers other than times, ids and labels; it has "
            f"{listed(table.columns)}. Name the ones to use with --columns, or `columns` in a job."
        )
    coordinates = [_describe(header, name) for name in chosen]
    return Selection(header, coordinates, None if labels in chosen else labels, left_out)


def _describe(header: Header, name: str) -> Column:
    """As the field that an option or its name makes it, unless an option turns that field off."""
    named = [field for field in MEASURES if header.named.get(field.key) == name]
    field = named[0] if named else meaning_of(name).field
    if field not in MEASURES or header.named.get(field.key, name) is None:
        return Column(name, OTHER)
    return header.describe(name, field)


def _find_reason_to_omit(header: Header, name: str) -> str | None:
    named = next((key for key, column in header.named.items() if column == name), None)
    if role := named if named in ("time", "label", "recording") else not named and role_of(name):
        return role
    if name not in header.table.numeric_columns:
        return "not numbers"
    field = meaning_of(name).field
    if not named and field and header.named.get(field.key, name) is None:
        return f"--{field.key}-column none"
    return AMPLITUDE.key if (named or (field and field.key)) == AMPLITUDE.key else None


def read_points(selection: Selection) -> Points:
    """All recordings are pooled, unless the layout picks one."""
    header = selection.header
    picked = header.layout.recording is not None
    keys = [
        name
        for name in header.find_recording_keys()
        if picked or (selection.labels and column_key(name) in SCENE_KEYS)
    ]
    recordings = read_columns(header, None, selection.coordinates, selection.labels, keys)
    count, stored = int(recordings.ends[-1]), recordings.stored
    if count < 2:
        raise InputError(f"{header.table.source} has one row; distances need at least two.")
    # Mahalanobis distance needs to know how coarse the floats are.
    single = all(values.dtype == pl.Float32 for values in stored.values())
    points = np.empty((count, len(stored)), np.float32 if single else np.float64)
    origin, full_turns = np.zeros(len(stored)), {}
    for index, (column, values) in enumerate(stored.items()):
        cells = (values.cast(pl.Float64) if values.dtype.is_decimal() else values).to_numpy()
        if cells.dtype.kind in "iu" and cells.min() > LARGEST_EXACT_INTEGER:
            origin[index] = cells.min()
            cells = cells - cells.min()
        points[:, index] = cells
        if column.field == AOA:
            factor = column.factor
            full_turns[index] = float(360 / factor) if factor else infer_full_turn(cells)
    labels, scenes, rows = recordings.labels, None, recordings.source_rows
    if labels is not None and len(recordings) > 1:
        owners = np.arange(len(recordings), dtype=np.uint32)
        scenes = pl.Series(recordings.names, dtype=pl.Categorical).gather(
            owners.repeat(np.diff(recordings.ends, prepend=0))
        )
    if rows is not None and not picked:
        # Scenes whose rows were interleaved go back to the table's order.
        order, rows = np.argsort(rows), None
        points = points[order]
        labels, scenes = (None if each is None else each[order] for each in (labels, scenes))
    # A column that is empty throughout has been left out.
    selection = selection._replace(coordinates=list(stored))
    return Points(selection, points, origin, full_turns, labels, scenes, rows)
