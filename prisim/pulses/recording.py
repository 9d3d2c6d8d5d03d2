"""Each recording of a pulse file that may hold several."""

import os
from collections.abc import Iterator

import numpy as np

from prisim.errors import InputError
from prisim.pulses.columns import open_pulses
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import Recording, one_recording
from prisim.pulses.rows import read_rows


def read_recordings(
    path: str | os.PathLike[str], layout: PulseLayout
) -> Iterator[tuple[str | None, Recording]]:
    """With each one's name, if there are several or `layout` picks one."""
    rows = read_rows(open_pulses(path, layout))
    if len(rows.names) == 1:
        yield layout.recording, one_recording(rows)
        return
    for name, start, end in zip(rows.names, [0, *rows.ends], rows.ends, strict=False):
        if start == end:
            raise InputError(f"{rows.table.source}: recording {name!r} is empty.")
        own = rows.gathered(np.arange(start, end))
        yield name, one_recording(own._replace(names=[name], ends=np.array([end - start])))
