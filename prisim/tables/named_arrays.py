"""The named arrays of an HDF5, NumPy or MATLAB file, before they are seen as a table."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from prisim.errors import InputError, JobError
from prisim.storage.location import Location

MAX_ARRAY_BYTES = 8 * 2**30


class Array(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype
    load: Callable[[], np.ndarray]


@dataclass
class ArrayFile:
    file_format: str
    arrays: dict[str, Array] = field(default_factory=dict)  # Keys are paths, as `pulses/toa`.
    attributes: dict[str, list[str]] = field(default_factory=dict)  # One is `pulses/toa/units`.
    unreadable: list[str] = field(default_factory=list)  # Each says what failed, and the remedy.

    def add(self, path: str, values: np.ndarray) -> None:
        self.arrays[path] = Array(values.shape, values.dtype, lambda: values)


def texts(values: Any) -> list[str]:
    return [
        (item.decode(errors="replace") if isinstance(item, bytes) else str(item)).strip()
        for item in np.ravel(values).tolist()
    ]


def check_size(file: Location, size: int) -> None:
    if size > MAX_ARRAY_BYTES:
        raise InputError(f"{file} holds arrays of over 8 GiB, which is the limit. Split it.")


@contextmanager
def open_stream(file: Location, file_format: str) -> Iterator[Any]:
    """Open the file, and turn its parser's many kinds of error into an `InputError`."""
    with file.reaching("read"), file.filesystem.open_input_file(file.path) as stream:
        try:
            yield stream
        except (InputError, JobError):
            raise
        except Exception as error:
            cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
            raise InputError(f"{file} cannot be read as {file_format}: {cause}.") from None
