"""Many PRI sequences of any lengths, in two flat arrays."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

MIN_LENGTH, MAX_LENGTH = 16, 100_000  # intervals in a stored sequence
UNKNOWN = "unknown"  # the answer when no modulation, or no known emitter, fits


class Sequences(NamedTuple):
    """Sequence `i` is `pri_us[offsets[i]:offsets[i + 1]]`."""

    pri_us: np.ndarray  # float32
    offsets: np.ndarray  # int64

    @classmethod
    def of(cls, rows: Sequence[np.ndarray]) -> "Sequences":
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        return cls(np.concatenate(rows, dtype=np.float32), offsets)

    @classmethod
    def from_table(cls, table: pa.Table, rows: np.ndarray | None = None) -> "Sequences":
        """`rows`, in ascending order, picks some of the table's sequences."""
        column = table["pri_us"].combine_chunks()
        if rows is not None and len(rows) < len(column):
            column = column.take(rows)
        # Copied, since Numba would compile each kernel again for a read-only array.
        return cls(np.array(column.values), np.array(column.offsets, dtype=np.int64))

    def to_lists(self) -> pa.LargeListArray:
        return pa.LargeListArray.from_arrays(self.offsets, self.pri_us)

    def slices(self, starts: np.ndarray, stops: np.ndarray) -> "Sequences":
        """Stretches of `pri_us` as sequences. Stretches that adjoin are not copied."""
        if np.array_equal(starts[1:], stops[:-1]):
            offsets = np.append(starts, stops[-1]) - starts[0]
            return Sequences(self.pri_us[starts[0] : stops[-1]], offsets)
        return self.of([self.pri_us[a:b] for a, b in zip(starts, stops, strict=True)])

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)
