"""Arrays as NumPy's .npy files, on any storage."""

import io

import numpy as np

from prisim.errors import InputError
from prisim.storage.location import Location


def write_array(file: Location, array: np.ndarray) -> None:
    content = io.BytesIO()
    np.save(content, array, allow_pickle=False)
    file.write(content.getbuffer())


def read_array(file: Location) -> np.ndarray:
    with file.reaching("read"), file.filesystem.open_input_file(file.path) as stream:
        try:
            return np.load(stream, allow_pickle=False)
        except (ValueError, EOFError):
            raise InputError(f"{file} is damaged. Delete it, and run its job again.") from None
