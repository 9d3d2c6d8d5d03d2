"""How many cycles a slide or a wobble makes in a recording, by robust periodograms."""

import numpy as np

from prisim.estimation.peaks import find_peaks

BANDS = np.array([0.025, 0.08, 0.25, 0.8])  # of ln(interval), since the curve's depth is unknown
MODE_SAMPLE, MODE_BANDS = 256, 1.5  # the intervals and half-width that place a band: rough will do
MAX_SQUARE = 100  # of a distance in bands: the weight is nil there, and must not underflow
OVERSAMPLING = 3  # by zero padding, so that a peak between two frequencies is not missed
MAX_CYCLES_PER_INTERVAL = 0.55  # faster than this, the pulses themselves would show
STRONG_PEAK, WEAK_PEAK = 0.6, 0.4  # of the highest: lower finds more cycles, at a cost in time
MIN_PEAKS, MAX_PEAKS, PEAK_BUDGET = 3, 10, 1500  # peaks × intervals: short recordings need more
FEW_CYCLES, NEARBY_CYCLES = 4, (-0.2, 0.2, -0.4)  # with fewer, leakage moves a peak by this much
MIN_CYCLES = 0.3  # a smaller part of a cycle does not show its period


def propose_cycles(times: np.ndarray, logs: np.ndarray) -> list[float]:
    """Numbers of cycles, likeliest first, from the intervals' logarithms, in O(n log n).

    Each periodogram heeds only one band about the modal interval, by Welsch's weights.
    """
    count, samples = len(times), 2 * len(times)
    size = 1 << (OVERSAMPLING * samples - 1).bit_length()
    places = ((times + 0.5) * samples).astype(int)
    ascending = np.sort(logs[:: count // MODE_SAMPLE + 1])
    centres = np.array([find_peaks(ascending, MODE_BANDS * band)[0] for band in BANDS])
    z = ((logs - centres) / BANDS[:, None]).astype(np.float32)
    weights = np.exp(-np.minimum(z * z, MAX_SQUARE) / 4)
    z -= (weights * z).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
    z *= weights
    z /= np.sqrt((z * z).sum(axis=1, keepdims=True) + 1)
    signals = np.array([np.bincount(places, each, samples) for each in z], np.float32)
    step = samples / size
    spectra = np.abs(np.fft.rfft(signals, size)[:, : int(MAX_CYCLES_PER_INTERVAL * count / step)])
    envelope, heights, own = spectra.max(axis=0), spectra.max(axis=1), spectra.argmax(axis=1)
    heights /= heights.max() or 1
    tops = np.flatnonzero(envelope[:-1] > STRONG_PEAK * envelope.max())
    tops = tops[(envelope[tops] > envelope[tops + 1]) & (envelope[tops] >= envelope[tops - 1])]
    tops = tops[np.argsort(-envelope[tops])[: min(max(PEAK_BUDGET // count, MIN_PEAKS), MAX_PEAKS)]]
    # A narrow band sees only part of a deep curve, and may peak at a harmonic: wide ones go first.
    ranked = np.concatenate([own[heights > STRONG_PEAK][-1:], tops, own[heights > WEAK_PEAK]])
    chosen: list[int] = []
    for top in ranked.tolist():
        if all(abs(top - other) > 1 for other in [-1, *chosen]):
            chosen.append(top)
    cycles = [top * step for top in chosen] or [1]
    if cycles[0] < FEW_CYCLES:
        cycles += [cycles[0] + shift for shift in NEARBY_CYCLES if cycles[0] + shift > MIN_CYCLES]
    return cycles
