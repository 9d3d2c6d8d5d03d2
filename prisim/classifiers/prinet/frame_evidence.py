"""Evidence of a repeating frame, from the times between pulses that are not neighbours.

A lost or a spurious pulse spoils two intervals, but leaves the times between all other pulses.
A pattern that repeats shows as one delay that many pairs of pulses share.
"""

import numpy as np

from prisim.classifiers.prinet.arithmetic import as_byte, f32, kernel_part

CELLS, FRAME_CHANNELS = 24, 8  # a cell for each multiple of the usual interval
BINS_PER_CELL = 256
MAX_PULSES = 1024


@kernel_part
def fill_frames(relative: np.ndarray, centre: float, out: np.ndarray) -> None:
    """For each cell, the share of pulses with a partner at its commonest delay, at three widths."""
    count = min(len(relative) - CELLS, MAX_PULSES)
    per_unit = f32(BINS_PER_CELL / min(max(2.0**centre, 0.45), 1.4))
    beyond = (CELLS + 1) * BINS_PER_CELL
    pairs = np.zeros(beyond + BINS_PER_CELL, np.int32)
    delays, places = np.zeros(count, np.float32), np.empty(count, np.uint32)
    for lag in range(CELLS):
        later = relative[lag:]
        for i in range(count):
            delays[i] += later[i] * per_unit
            # Delays past the last cell are scattered, lest each count wait for the one before.
            places[i] = np.int32(min(delays[i] + f32(BINS_PER_CELL // 2), f32(beyond + (i & 255))))
        for i in range(count):
            pairs[places[i]] += 1
    counts = pairs[BINS_PER_CELL : beyond + BINS_PER_CELL]
    totals, peaks = np.zeros(CELLS, np.float32), np.empty((3, CELLS), np.float32)
    for width in range(3):
        bins = BINS_PER_CELL >> 2 * width
        for cell in range(CELLS):
            own, shifted, peak, total = counts[cell * bins :], counts[cell * bins + 1 :], 0, 0
            for place in range(bins - 1):
                peak = max(peak, own[place] + shifted[place])
                total += own[place]
            peaks[width, cell], totals[cell] = peak, total + own[bins - 1]
        coarser = np.empty(len(counts) // 4, np.int32)
        for place in range(len(coarser)):
            first = 4 * place
            coarser[place] = (
                counts[first] + counts[first + 1] + counts[first + 2] + counts[first + 3]
            )
        counts = coarser
    for cell in range(CELLS):
        for width in range(3):
            out[cell, width] = as_byte(2 * np.sqrt(peaks[width, cell] / count) - 1)
            out[cell, 3 + width] = as_byte(2 * np.sqrt(peaks[width, cell] / (totals[cell] + 8)) - 1)
        out[cell, 6] = as_byte(totals[cell] / count - 1)
        out[cell, 7] = as_byte(2 * cell / CELLS - 1)
