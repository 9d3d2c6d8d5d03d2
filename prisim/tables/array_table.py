"""A table among a file's named arrays: vectors of one length, a matrix, or an array of records."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.tables.cells import Place, listed, quoted
from prisim.tables.named_arrays import Array, ArrayFile, texts
from prisim.tables.table import MAX_COLUMNS, UNIT_KEYS, Table, Vocabulary, column_key, name_columns

# A note is an attribute or a short text array that gives other arrays' names or units.
NAME_KEYS = ("featurenames", "columnnames", "columns", "fieldnames", "names")
METADATA = "metadata"  # A group of this name holds notes, not pulses.
COLUMN_KINDS = "biufMmSUO"  # NumPy's numbers, times and text are columns. Complex samples are not.


class _Column(NamedTuple):
    name: str
    dtype: np.dtype
    unit: str
    load: Callable[[], np.ndarray]


class _Candidate(NamedTuple):
    path: str  # This leads to the matrix, to the records, or to the group of the vectors.
    rows: int
    width: int
    columns: list[_Column]
    has_header: bool = True


class _TableEvidence(NamedTuple):  # The first field that differs decides between two candidates.
    has_rows: bool  # Single values are more likely settings than pulses.
    is_asked_for: bool  # The user named this very group or array.
    name_rank: int  # This is the vocabulary's rank of the best column name.
    is_unnamed_matrix: bool  # Without known names, a matrix beats the labels beside it.


class ArrayTable(Table):
    def __init__(
        self, location: Location, file: ArrayFile, vocabulary: Vocabulary, group: str | None
    ) -> None:
        super().__init__(location, [location], file.file_format)
        self._file, self._group_notes = file, _read_notes(file)
        candidates = list(self._find_candidates(group))
        chosen = self._choose(candidates, vocabulary, group)
        self._check_size(chosen.rows, chosen.width)
        self._path, self.has_header = chosen.path, chosen.has_header
        holder = chosen.path.rpartition("/")[0] if chosen.path in file.arrays else chosen.path
        columns = list(chosen.columns)
        # Vectors of the same length beside the table, such as labels, are columns of it too.
        for other in candidates:
            if other is chosen or other.path != holder or other.path in file.arrays:
                continue
            if other.rows == chosen.rows:
                columns += other.columns
            elif other.rows > 1:
                names = listed([column.name for column in other.columns])
                self.notify(f"{names} left out, for a length other than {chosen.rows:,}.")
        for problem in dict.fromkeys(file.unreadable):
            self.notify(problem, logging.INFO)
        if chosen.path:
            self.form["group"] = chosen.path
        self._columns = {column.name: column for column in columns}
        self.columns = [column.name for column in columns]
        self.numeric_columns = [column.name for column in columns if column.dtype.kind in "iuf"]
        self.units = {column.name: column.unit for column in columns if column.unit}
        for place in (METADATA, "", holder, chosen.path):
            self.notes |= {key: text[0] for key, text in self._group_notes[place].items() if text}

    def find(self, name: str) -> str | None:
        """Find a column by its own name, or by its whole path."""
        whole = (c for c in self.columns if column_key(self._path + c) == column_key(name))
        return super().find(name) or next(whole, None)

    def _find_candidates(self, group: str | None) -> Iterator[_Candidate]:
        """Yield each array of records, each matrix, and each group's vectors of one length."""
        wanted = (group or "").strip("/")
        vectors: dict[tuple[str, int], list[_Column]] = defaultdict(list)
        for path, array in self._file.arrays.items():
            inside = f"{path}/".startswith(f"{wanted}/")
            holder, _, name = path.rpartition("/")
            if not (inside if wanted else holder.partition("/")[0] != METADATA):
                continue
            size, is_vector = math.prod(array.shape), sum(n != 1 for n in array.shape) <= 1
            if not size or _is_note(path, array):
                continue
            if array.dtype.names and is_vector:
                yield self._view_records(path, array, size)
            elif array.dtype.kind in COLUMN_KINDS and is_vector and name:
                unit = "".join(self._find_note(UNIT_KEYS, 1, path))
                vectors[holder, size].append(_Column(name, array.dtype, unit, array.load))
            elif array.dtype.kind in COLUMN_KINDS and (is_vector or len(array.shape) == 2):
                yield self._view_matrix(path, array, *((size, 1) if is_vector else array.shape))
        for (holder, size), columns in vectors.items():
            yield _Candidate(holder, size, len(columns), columns)

    def _find_note(self, keys: Collection[str], length: int, *places: str) -> list[str]:
        found = (self._group_notes[place].get(key, []) for place in places for key in keys)
        return next((note for note in found if len(note) == length), [])

    def _view_records(self, path: str, array: Array, rows: int) -> _Candidate:
        names, load = array.dtype.names or (), cache(array.load)
        units = self._find_note(UNIT_KEYS, len(names), path) or [""] * len(names)
        columns = [
            _Column(name, array.dtype[name], unit, partial(lambda key: load()[key], name))
            for name, unit in zip(names, units, strict=True)
            if array.dtype[name].kind in COLUMN_KINDS
        ]
        return _Candidate(path, rows, len(columns), columns)

    def _view_matrix(self, path: str, array: Array, rows: int, width: int) -> _Candidate:
        places, load = (path, path.rpartition("/")[0], METADATA), cache(array.load)
        names = self._find_note(NAME_KEYS, width, *places)
        # Only its names can show that a matrix has a row for each field.
        transposed = not names and bool(names := self._find_note(NAME_KEYS, rows, *places))
        if transposed:
            rows, width = width, rows
        units = self._find_note(UNIT_KEYS, width, *places)

        def load_column(index: int) -> np.ndarray:
            return (load().T if transposed else load()).reshape(rows, width)[:, index]

        columns = [
            _Column(name, array.dtype, units[index] if units else "", partial(load_column, index))
            for index, name in enumerate(names or name_columns(min(width, MAX_COLUMNS)))
        ]
        return _Candidate(path, rows, width, columns, has_header=bool(names))

    def _choose(
        self, candidates: list[_Candidate], vocabulary: Vocabulary, group: str | None
    ) -> _Candidate:
        def weigh(candidate: _Candidate) -> _TableEvidence:
            names = [column.name for column in candidate.columns]
            names += [f"{candidate.path}/{name}" for name in names]
            rank = max(map(vocabulary.rank, names), default=0)
            asked = group is not None and candidate.path == group.strip("/")
            return _TableEvidence(candidate.rows > 1, asked, rank, not rank and candidate.width > 1)

        if not candidates and group:
            raise InputError(
                f"{self.source} has no table in {quoted(group)}; "
                f"it has {listed(list(self._file.arrays))}."
            )
        if not candidates:
            cause = next(iter(self._file.unreadable), "Save the pulses as vectors or a matrix.")
            raise InputError(f"{self.source} holds no table of numbers. {cause}")
        evidence = list(map(weigh, candidates))
        top = max(evidence)
        best = [table for table, own in zip(candidates, evidence, strict=True) if own == top]
        paths = list(dict.fromkeys(candidate.path or "/" for candidate in best))
        if len(paths) > 1:
            raise InputError(
                f"{self.source} holds {len(paths):,} tables: {listed(paths)}. "
                "Choose one with --group, or save it in a file of its own."
            )
        return max(best, key=lambda candidate: candidate.rows)

    def _cells(
        self, columns: list[str], numbers: Collection[str], times: Collection[str]
    ) -> tuple[list[pl.Series], Place]:
        stored = [_to_series(self._columns[name].load().ravel()) for name in columns]
        return stored, lambda row: f"{self.source}, row {row + 1}"


def _is_note(path: str, array: Array) -> bool:
    key = column_key(path.rpartition("/")[2])
    is_short_text = array.dtype.kind in "SUO" and math.prod(array.shape) <= MAX_COLUMNS
    return is_short_text and (key in NAME_KEYS or key.endswith(UNIT_KEYS))


def _read_notes(file: ArrayFile) -> dict[str, dict[str, list[str]]]:
    """Return the notes of each group or array, by their keys."""
    stored = {path: texts(a.load()) for path, a in file.arrays.items() if _is_note(path, a)}
    notes: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for path, text in (stored | file.attributes).items():
        holder, _, name = path.rpartition("/")
        items = [item.strip() for item in text[0].split(",")] if len(text) == 1 else text
        notes[holder][column_key(name)] = items
    return notes


def _to_series(values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind in "SUO":
        return pl.Series(texts(values), dtype=pl.String)
    if kind in "Mm":
        return pl.Series(values.astype(f"{kind}8[ns]"))
    if kind == "f":
        return pl.Series(values.astype(np.float32 if values.itemsize <= 4 else float, copy=False))
    return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
