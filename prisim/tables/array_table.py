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
from prisim.tables.table import MAX_COLUMNS, UNIT_KEYS, Table, Vocabulary, column_key, numbered

NAME_KEYS = ("featurenames", "columnnames", "columns", "fieldnames", "names")
METADATA = "metadata"
# Numbers, times and text; not complex samples.
COLUMN_KINDS = "biufMmSUO"


class _Column(NamedTuple):
    name: str
    dtype: np.dtype
    unit: str
    load: Callable[[], np.ndarray]


class _Candidate(NamedTuple):
    path: str
    """Of the matrix or the records; for vectors, of their group."""
    rows: int
    width: int
    columns: list[_Column]
    has_header: bool = True


class ArrayTable(Table):
    def __init__(
        self, location: Location, file: ArrayFile, vocabulary: Vocabulary, group: str | None
    ) -> None:
        super().__init__(location, [location], file.file_format)
        self._file, self._group_notes = file, _notes(file)
        candidates = list(self._candidates(group))
        chosen = self._choose(candidates, vocabulary, group)
        self._check_size(chosen.rows, chosen.width)
        self._path, self.has_header = chosen.path, chosen.has_header
        holder = _split(chosen.path)[0] if chosen.path in file.arrays else chosen.path
        columns = list(chosen.columns)
        for other in candidates:
            if other is chosen or other.path != holder or other.path in file.arrays:
                continue
            if other.rows == chosen.rows:
                # Such as the labels beside a matrix.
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
        """By its own name, or by its whole path."""
        whole = (c for c in self.columns if column_key(self._path + c) == column_key(name))
        return super().find(name) or next(whole, None)

    def _candidates(self, group: str | None) -> Iterator[_Candidate]:
        wanted = (group or "").strip("/")
        vectors: dict[tuple[str, int], list[_Column]] = defaultdict(list)
        for path, array in self._file.arrays.items():
            inside = f"{path}/".startswith(f"{wanted}/")
            holder, name = _split(path)
            if not (inside if wanted else holder.partition("/")[0] != METADATA):
                continue
            size, is_vector = math.prod(array.shape), sum(n != 1 for n in array.shape) <= 1
            if not size or _is_note(path, array):
                continue
            if array.dtype.names and is_vector:
                yield self._records(path, array, size)
            elif array.dtype.kind in COLUMN_KINDS and is_vector and name:
                unit = "".join(self._note(UNIT_KEYS, 1, path))
                vectors[holder, size].append(_Column(name, array.dtype, unit, array.load))
            elif array.dtype.kind in COLUMN_KINDS and (is_vector or len(array.shape) == 2):
                yield self._matrix(path, array, *((size, 1) if is_vector else array.shape))
        for (holder, size), columns in vectors.items():
            yield _Candidate(holder, size, len(columns), columns)

    def _note(self, keys: Collection[str], length: int, *places: str) -> list[str]:
        found = (self._group_notes[place].get(key, []) for place in places for key in keys)
        return next((note for note in found if len(note) == length), [])

    def _records(self, path: str, array: Array, rows: int) -> _Candidate:
        names, load = array.dtype.names or (), cache(array.load)
        units = self._note(UNIT_KEYS, len(names), path) or [""] * len(names)
        columns = [
            _Column(name, array.dtype[name], unit, partial(lambda key: load()[key], name))
            for name, unit in zip(names, units, strict=True)
            if array.dtype[name].kind in COLUMN_KINDS
        ]
        return _Candidate(path, rows, len(columns), columns)

    def _matrix(self, path: str, array: Array, rows: int, width: int) -> _Candidate:
        places, load = (path, _split(path)[0], METADATA), cache(array.load)
        names = self._note(NAME_KEYS, width, *places)
        # Only its names can show that a matrix has a row for each field.
        turned = not names and bool(names := self._note(NAME_KEYS, rows, *places))
        if turned:
            rows, width = width, rows
        units = self._note(UNIT_KEYS, width, *places)

        def column(index: int) -> np.ndarray:
            return (load().T if turned else load()).reshape(rows, width)[:, index]

        columns = [
            _Column(name, array.dtype, "".join(units[index : index + 1]), partial(column, index))
            for index, name in enumerate(names or numbered(min(width, MAX_COLUMNS)))
        ]
        return _Candidate(path, rows, width, columns, has_header=bool(names))

    def _choose(
        self, candidates: list[_Candidate], vocabulary: Vocabulary, group: str | None
    ) -> _Candidate:
        def merit(candidate: _Candidate) -> tuple[int, ...]:
            names = [column.name for column in candidate.columns]
            names += [f"{candidate.path}/{name}" for name in names]
            named = max(map(vocabulary.rank, names), default=0)
            asked = group is not None and candidate.path == group.strip("/")
            # A matrix is the table, rather than the labels beside it.
            return candidate.rows > 1, asked, named, not named and candidate.width > 1

        if not candidates and group:
            raise InputError(
                f"{self.source} has no table in {quoted(group)}; "
                f"it has {listed(list(self._file.arrays))}."
            )
        if not candidates:
            cause = "".join(self._file.unreadable[:1]) or "Save the pulses as vectors or a matrix."
            raise InputError(f"{self.source} holds no table of numbers. {cause}")
        merits = list(map(merit, candidates))
        top = max(merits)
        best = [candidate for candidate, own in zip(candidates, merits, strict=True) if own == top]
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
        stored = [_series(self._columns[name].load().ravel()) for name in columns]
        return stored, lambda row: f"{self.source}, row {row + 1}"


def _split(path: str) -> tuple[str, str]:
    holder, _, name = path.rpartition("/")
    return holder, name


def _is_note(path: str, array: Array) -> bool:
    """Whether it is text that gives other arrays' names or units."""
    key = column_key(_split(path)[1])
    is_short_text = array.dtype.kind in "SUO" and math.prod(array.shape) <= MAX_COLUMNS
    return is_short_text and (key in NAME_KEYS or key.endswith(UNIT_KEYS))


def _notes(file: ArrayFile) -> dict[str, dict[str, list[str]]]:
    """For each group or array, its notes by their keys."""
    stored = {path: texts(a.load()) for path, a in file.arrays.items() if _is_note(path, a)}
    notes: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for path, text in (stored | file.attributes).items():
        holder, name = _split(path)
        items = [item.strip() for item in text[0].split(",")] if len(text) == 1 else text
        notes[holder][column_key(name)] = items
    return notes


def _series(values: np.ndarray) -> pl.Series:
    kind = values.dtype.kind
    if kind in "SUO":
        return pl.Series(texts(values), dtype=pl.String)
    if kind in "Mm":
        return pl.Series(values.astype(f"{kind}8[ns]"))
    if kind == "f":
        return pl.Series(values.astype(np.float32 if values.itemsize <= 4 else float, copy=False))
    return pl.Series(values.astype(values.dtype.newbyteorder("="), copy=False))
