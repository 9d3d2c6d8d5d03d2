"""A stagger's frame: the time in which its levels come round, and the pulses within it.

A lost or a spurious pulse spoils two intervals, but not the delay between two other pulses. So the
frame shows as the one delay at which nearly every genuine pulse has a partner.
"""

import math

import numpy as np

from prisim.compiling import kernel
from prisim.estimation.clusters import peaks

BINS_PER_INTERVAL = 512
WIDTHS = 8  # of the windows that are tried, each twice the last
MAX_LEVELS = 128
STARTS = 16  # pulses that are tried as the frame's first
MAX_LOST_FRAMES = 24  # in a row


def likely_frames(times: np.ndarray, intervals: int) -> tuple[list[float], float]:
    """Frames of up to so many mean `intervals`, likeliest first, and their tolerance, in µs."""
    bin_us = times[-1] / (len(times) - 1) / BINS_PER_INTERVAL
    counts = np.zeros(intervals * BINS_PER_INTERVAL, np.int32)
    pulses = min(len(times), 600)
    _count_delays(times / bin_us, pulses, 4 * intervals, counts)
    counts[: BINS_PER_INTERVAL // 2] = 0
    windows, coarse = [], counts
    for width in 2 << np.arange(WIDTHS):
        pairs = coarse[1:] + coarse[:-1]
        place = int(pairs.argmax())
        count, by_chance = max(int(pairs[place]), 1), pulses * width / BINS_PER_INTERVAL
        surprise = count * math.log(count / by_chance) - count + by_chance
        windows.append((surprise * (count > by_chance), count, (place + 1) * width / 2, width))
        coarse = pairs[::2]
    _, count, delay, width = max(windows)
    # Every multiple of the frame is as common as the frame itself.
    frame = delay
    for parts in range(2, int(delay / BINS_PER_INTERVAL) + 2):
        first = max(int(delay / parts - width / 2), 0)
        if counts[first : first + width + 1].sum() > 0.8 * count:
            frame = delay / parts
    frames = dict.fromkeys([frame, delay, 2 * frame])
    return [each * bin_us for each in frames], float(0.75 * width + 1) * bin_us


@kernel
def _count_delays(times: np.ndarray, pulses: int, lags: int, counts: np.ndarray) -> None:
    for pulse in range(pulses):
        for later in range(pulse + 1, pulse + lags):
            if later == len(times) or times[later] - times[pulse] >= len(counts):
                break
            counts[int(times[later] - times[pulse])] += 1


def folded(times: np.ndarray, frame_us: float, tolerance_us: float) -> tuple[np.ndarray, float]:
    """The levels in a frame, and the σ of the frame's length.

    Errors in the intervals add up, so time is folded between the returns of one pulse.
    """
    chains = np.empty((STARTS, 2, 128))
    spread = np.linspace(STARTS, len(times) / 2, STARTS // 2)
    starts = np.minimum([*range(STARTS // 2), *spread], len(times) - 1).astype(np.int64)
    best, count = _fill_chains(times, starts, frame_us, tolerance_us, chains)
    returns_us, numbers = chains[best, :, :count]
    if count < 2:
        return np.empty(0), 0
    frame_us = (returns_us[-1] - returns_us[0]) / numbers[-1]
    apart = np.diff(numbers)
    noise_us = math.sqrt(np.mean((np.diff(returns_us) - apart * frame_us) ** 2 / apart))
    # A frame more at each end, which a short recording needs.
    edges_us = np.concatenate([returns_us[:1] - frame_us, returns_us, returns_us[-1:] + frame_us])
    inside = times[slice(*np.searchsorted(times, edges_us[[0, -1]]))]
    turns = np.interp(inside, edges_us, np.concatenate([[-1], numbers, numbers[-1:] + 1]))
    offsets_us, reach_us = np.sort(turns % 1) * frame_us, 0.6 * tolerance_us
    offsets_us = offsets_us[np.abs(offsets_us - frame_us / 2) < frame_us / 2 - 1.75 * reach_us]
    centres_us, _ = peaks(offsets_us, reach_us, max(2, 0.35 * count), MAX_LEVELS - 1)
    return np.diff(np.concatenate([[0], np.sort(centres_us), [frame_us]])), noise_us


@kernel
def _fill_chains(
    times: np.ndarray, starts: np.ndarray, frame: float, tolerance: float, chains: np.ndarray
) -> tuple[int, int]:
    """The times and frame numbers at which each start returns. Gives the best, and its length."""
    best, best_count, best_score = 0, 0, -1.0
    for chain in range(len(starts)):
        pulse, count, number, apart, score = starts[chain], 1, 0, 0, 0.0
        chains[chain, 0, 0], chains[chain, 1, 0] = times[pulse], 0
        while apart < MAX_LOST_FRAMES and count < chains.shape[2] and pulse + 1 < len(times):
            apart += 1
            latest = chains[chain, 0, count - 1]
            due = latest + apart * (latest - chains[chain, 0, 0] + frame) / (number + 1)
            while pulse + 1 < len(times) and times[pulse + 1] - due <= due - times[pulse]:
                pulse += 1
            miss = (times[pulse] - due) ** 2 / (tolerance**2 * apart)
            if miss < 1 and times[pulse] > latest:
                number += apart
                chains[chain, 0, count], chains[chain, 1, count] = times[pulse], number
                score += 1 - miss
                count, apart = count + 1, 0
        if score > best_score:
            best, best_count, best_score = chain, count, score
    return best, best_count
