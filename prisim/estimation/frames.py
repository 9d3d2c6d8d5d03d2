"""A stagger's frame: the time in which its levels come round, and the pulses within it.

A lost or a spurious pulse spoils two intervals, but not the delay between two other pulses. So the
frame shows as the one delay at which nearly every genuine pulse has a partner.
"""

import math

import numpy as np

from prisim.estimation.peaks import PEAK_SEPARATION, compute_poisson_llr, find_peaks
from prisim.estimation.tracking import Trellis, follow_returns, kernel

BINS_PER_INTERVAL = 512  # in the histogram: its resolution, against the time to search it
WIDTHS = 2 << np.arange(8)  # of the peaks sought, in bins, since the timing error is unknown
HISTOGRAM_PULSES = 600  # more would sharpen the peak, at a cost in time
LAGS_PER_INTERVAL = 4  # at most, which bounds the time that a dense burst takes
SUBHARMONIC_SHARE = 0.8  # of the peak: less would let a part of the frame pass for the whole
GATE_WIDTHS = 0.75  # of the peak, each way: wider keeps more returns, and more strays
STARTS = 16  # pulses tried as the frame's first, since any one may be spurious
MAX_FRAMES = 128  # that are folded: more would cost time
MIN_RETURN_SHARE = 0.15  # of the frames: low, so that a start outlasts long runs of losses
FOLD_WIDTH = 0.6  # of the gate, each way: wider gathers more of a peak, but merges close ones
MIN_PULSE_SHARE = 0.3  # of the returns, in a peak: less admits strays, more drops lossy pulses
MAX_LEVELS = 128  # tracking takes time in proportion


def find_frames(toa_us: np.ndarray, max_intervals: int) -> tuple[list[float], float]:
    """Frames of up to so many mean intervals, likeliest first, and their gate, all in µs.

    The frame is the most significant peak in the histogram of TOA differences of all orders.
    """
    bin_us = toa_us[-1] / (len(toa_us) - 1) / BINS_PER_INTERVAL
    counts = np.zeros(max_intervals * BINS_PER_INTERVAL, np.int32)
    pulses = min(len(toa_us), HISTOGRAM_PULSES)
    _count_delays(toa_us / bin_us, pulses, LAGS_PER_INTERVAL * max_intervals, counts)
    counts[: BINS_PER_INTERVAL // 2] = 0  # No frame is that short.
    heights, delays, coarse = [], [], counts
    for width in WIDTHS.tolist():
        pairs = coarse[1:] + coarse[:-1]
        place, coarse = int(pairs.argmax()), pairs[::2]
        heights.append(max(int(pairs[place]), 1))
        delays.append((place + 1) * width / 2)
    llrs = compute_poisson_llr(np.array(heights), pulses * WIDTHS / BINS_PER_INTERVAL)
    _, height, delay, width = max(zip(llrs.tolist(), heights, delays, WIDTHS.tolist(), strict=True))
    # Every multiple of the frame is as common as the frame itself, so subharmonics are checked.
    frame = delay
    for divisor in range(2, int(delay / BINS_PER_INTERVAL) + 2):
        first = max(int(delay / divisor - width / 2), 0)
        if counts[first : first + width + 1].sum() > SUBHARMONIC_SHARE * height:
            frame = delay / divisor
    frames = dict.fromkeys([frame, delay, 2 * frame])
    return [each * bin_us for each in frames], (GATE_WIDTHS * width + 1) * bin_us


@kernel
def _count_delays(toa_bins: np.ndarray, pulses: int, lags: int, counts: np.ndarray) -> None:
    for pulse in range(pulses):
        for later in range(pulse + 1, pulse + lags):
            if later == len(toa_bins) or toa_bins[later] - toa_bins[pulse] >= len(counts):
                break
            counts[int(toa_bins[later] - toa_bins[pulse])] += 1


def fold_frames(toa_us: np.ndarray, frame_us: float, gate_us: float) -> tuple[np.ndarray, float]:
    """Epoch folding: the levels in a frame, and the σ of the frame's length, in µs.

    Errors in the intervals add up, so time is folded between the returns of one pulse.
    """
    # Half of the starts are the first pulses, and half are spread up to the middle.
    early = np.arange(STARTS // 2)
    spread = STARTS + early * (len(toa_us) // 2 - STARTS) // early[-1]
    starts = np.minimum(np.append(early, spread), len(toa_us) - 1)
    stops = np.searchsorted(toa_us, toa_us[starts] + MAX_FRAMES * frame_us)
    trellis = Trellis.allocate(len(toa_us))
    start, count = _follow_best_start(toa_us, starts, stops, frame_us, gate_us, trellis)
    if not count:
        return np.empty(0), 0
    _, lasts, _, apart = trellis.links[:, :count][:, ::-1]
    returns_us, numbers = toa_us[start + np.append(0, lasts)], np.append(0, np.cumsum(apart))
    frame_us = (returns_us[-1] - returns_us[0]) / numbers[-1]
    noise_us = math.sqrt(np.mean((np.diff(returns_us) - apart * frame_us) ** 2 / apart))
    # One more frame is folded at each end, since a short recording has few.
    edges_us = np.concatenate([returns_us[:1] - frame_us, returns_us, returns_us[-1:] + frame_us])
    inside_us = toa_us[slice(*np.searchsorted(toa_us, edges_us[[0, -1]]))]
    turns = np.interp(inside_us, edges_us, np.concatenate([[-1], numbers, numbers[-1:] + 1]))
    offsets_us, half_width_us = np.sort(turns % 1) * frame_us, FOLD_WIDTH * gate_us
    # The returning pulse's own peak lies across the frame's ends, and is left out.
    clear = np.abs(offsets_us - frame_us / 2) < frame_us / 2 - PEAK_SEPARATION * half_width_us
    min_size = max(2, MIN_PULSE_SHARE * len(returns_us))
    centres_us, _ = find_peaks(offsets_us[clear], half_width_us, min_size, MAX_LEVELS - 1)
    return np.diff(np.concatenate([[0], np.sort(centres_us), [frame_us]])), noise_us


@kernel
def _follow_best_start(
    toa_us: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    frame_us: float,
    gate_us: float,
    trellis: Trellis,
) -> tuple[int, int]:
    """The start whose returns score best, and the number of its links, which `trellis` holds."""
    best, best_score = 0, 0.0
    for each in range(len(starts)):
        own_us = toa_us[starts[each] : stops[each]]
        _, score = follow_returns(own_us, frame_us, gate_us, MIN_RETURN_SHARE, trellis)
        if score > best_score:
            best, best_score = each, score
    own_us = toa_us[starts[best] : stops[best]]
    return starts[best], follow_returns(own_us, frame_us, gate_us, MIN_RETURN_SHARE, trellis)[0]
