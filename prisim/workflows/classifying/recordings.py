"""Classifying each recording in a file of one emitter."""

from pathlib import PurePath
from typing import Any

import numpy as np

from prisim.errors import InputError, logger
from prisim.pulses.fields import STABLE_MEASURES
from prisim.pulses.layout import PulseLayout
from prisim.pulses.reader import read_recordings
from prisim.pulses.sequences import UNKNOWN
from prisim.storage.location import Location

PICTURES = (".png", ".svg", ".pdf")
MOST_PANELS = 12


def classify_file(
    file: str, layout: PulseLayout, model: str | None, plot: str | None, one_emitter: bool
) -> list[dict[str, Any]]:
    """A row of `prisim.estimate` for each recording. `plot` is a picture of the fits to write."""
    if plot is not None and PurePath(plot).suffix.lower() not in PICTURES:
        raise InputError(f"--plot takes a file that ends in {', '.join(PICTURES)}, not {plot}.")
    sequences = read_intervals(file, layout, one_emitter)
    # Only now, so that a bad file is refused without waiting for torch.
    from prisim.classifiers.inference import estimate_sequences
    from prisim.runs.model_lookup import open_model

    estimates, judged = estimate_sequences(open_model(model), sequences)
    rows = [
        {"sequence": name} | row
        for name, row in zip(sequences, estimates.iter_rows(named=True), strict=True)
    ]
    if plot is not None:
        from prisim.estimation.parameters import trace_pattern
        from prisim.report.pattern import Panel, write_patterns

        shown = np.split(judged.pri_us, judged.offsets[1 : MOST_PANELS + 1])[:-1]
        panels = [
            Panel(row["sequence"], own, row, trace_pattern(own, row["modulation"]))
            for row, own in zip(rows, shown, strict=False)
        ]
        write_patterns(Location.of(plot), panels)
    if UNKNOWN in estimates["modulation"]:
        logger.info(
            "An unknown train may be several emitters. Given RF, pulse width or angle, "
            "`prisim analyze` separates them."
        )
    return rows


def read_intervals(source: Any, layout: PulseLayout, one_emitter: bool) -> dict[str, np.ndarray]:
    """By each recording's name. Unless `one_emitter` vouches for it, a second one is refused."""
    measures = () if one_emitter else STABLE_MEASURES
    try:
        recordings = read_recordings(source, layout, measures, labelled=False)
    except InputError as error:
        # Unless this fails too, the fault is in a column that the answer does not need.
        recordings = read_recordings(source, layout, (), labelled=False)
        logger.warning("Not checked for several emitters: %s", error)
    sequences = {each.name: each.require_precision(each.pri_us) for each in recordings}
    if recordings.measures:
        from prisim.emitters.sorting.single_emitter import require_single_emitter

        for recording in recordings:
            require_single_emitter(recording.pulses, recording, "give --one-emitter")
    return sequences
