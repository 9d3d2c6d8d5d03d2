"""A file's sequences, for a classifier that must not be given interleaved emitters."""

import logging

import numpy as np
import polars as pl

from prisim.api.sorting import count_emitters, sorted_by
from prisim.errors import InputError
from prisim.pulses.columns import open_pulses
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import in_time_order, measures, read_sequences, sequences_of
from prisim.pulses.rows import read_rows
from prisim.tables.cells import quoted

logger = logging.getLogger("prisim")


def read_single_emitter(path: str, layout: PulseLayout) -> dict[str, np.ndarray]:
    """As `read_sequences`, but refused if RF, pulse width or angle shows a second emitter."""
    chosen = open_pulses(path, layout)._replace(label=None)
    try:
        rows = in_time_order(read_rows(chosen))
    except InputError as error:
        # Unless this fails too, the fault is in a column that the answer does not need.
        sequences = read_sequences(path, layout)
        logger.warning("Not checked for several emitters: %s", error)
        return sequences
    sequences, pulses = sequences_of(rows), pl.DataFrame(measures(rows))
    if not sorted_by(pulses):
        return sequences
    starts = [0, *rows.ends]
    for (name, pri_us), start, end in zip(sequences.items(), starts, rows.ends, strict=False):
        # A file of intervals has no row for its first pulse.
        toa_us = np.append(0, np.cumsum(pri_us))[: end - start]
        if (count := count_emitters(pulses[start:end].with_columns(toa_us=toa_us))) > 1:
            which = f", recording {quoted(name)}," if len(sequences) > 1 else ""
            raise InputError(
                f"{rows.table.source}{which} holds {count} emitters. Use `prisim "
                "analyze` to separate them. If they are one radar's modes, give --one-emitter."
            )
    return sequences
