"""The check that keeps interleaved emitters from being classified or enrolled as one."""

import numpy as np
import polars as pl

from prisim.emitters.sorting.deinterleave import deinterleave, find_sorting_columns
from prisim.errors import InputError

# An emitter with a smaller share of the pulses passes for the spurious pulses of the others.
FAINT_SHARE = 0.05


def require_single_emitter(pulses: pl.DataFrame, origin: object, if_modes: str) -> None:
    """Refuse pulses whose RF, width or angle shows a second emitter. `if_modes` is the way out."""
    if not find_sorting_columns(pulses):
        return
    sizes = np.bincount(deinterleave(pulses) + 1)[1:]
    if (count := np.count_nonzero(sizes >= FAINT_SHARE * len(pulses))) > 1:
        raise InputError(
            f"{origin} holds {count} emitters. Use `prisim analyze` to separate them. "
            f"If they are one radar's modes, {if_modes}."
        )
