"""The arrays of a user's .npy or .npz file. Nothing is unpickled."""

import numpy as np

from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.tables.named_arrays import ArrayFile, check_size, open_stream


def read_npy(file: Location) -> ArrayFile:
    found = ArrayFile("NumPy .npy")
    check_size(file, file.info().size)
    with open_stream(file, "a .npy file of numbers") as stream:
        found.add("", np.load(stream, allow_pickle=False))
    return found


def read_npz(file: Location) -> ArrayFile:
    found = ArrayFile("NumPy .npz")
    with open_stream(file, found.file_format) as stream, np.load(stream, allow_pickle=False) as npz:
        members = [member for member in npz.zip.infolist() if member.filename.endswith(".npy")]
        if not members:
            raise InputError(f"{file} is a workbook or an archive. Save its table as CSV UTF-8.")
        check_size(file, sum(member.file_size for member in members))
        for name in (member.filename.removesuffix(".npy") for member in members):
            try:
                found.add(name, npz[name])
            except ValueError:
                found.unreadable.append(f"{name!r} is no plain array. Save it as numbers or text.")
    return found
