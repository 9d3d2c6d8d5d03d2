"""Jitter: EM for a renewal process with lost pulses, among Poisson arrivals.

No one track is trusted, since wide jitter lets a spurious pulse pass for a genuine one. Each link
between two pulses is weighted by its probability, from a forward and a backward pass.
"""

import math

import numpy as np

from prisim.compiling import kernel
from prisim.estimation.clusters import commonest
from prisim.estimation.fit import Fit, rates

REACH = 6  # observed intervals in a link
# Delays are binned by their square root, as the σ of a sum of intervals grows.
BINS_PER_ROOT, BINS = 200, 1024
MEAN, SIGMA, KEPT, RUN, SPURIOUS, GENUINE, EMITTED = range(7)
# exp(−(x/1.78σ)^12) stands for uniform jitter: edges that are soft forgive an error in σ.
BOX_WIDTH, BOX_AREA = 1.7806, 3.411


def fit_jitter(times: np.ndarray) -> Fit:
    unit_us = commonest(np.diff(times), 0.2)
    times = times / unit_us
    delays = np.zeros((len(times), REACH))
    for lag in range(1, REACH + 1):
        delays[lag:, lag - 1] = times[lag:] - times[:-lag]
    bins = np.minimum(np.sqrt(delays) * BINS_PER_ROOT, BINS - 1).astype(np.uint16)
    scratch = np.empty((len(times), REACH + 1)), np.empty((6, BINS))

    def improve(state: np.ndarray, uniform: bool, rounds: int) -> float:
        for _ in range(rounds):
            mean, sigma = state[:2].tolist()
            likelihood = _em_round(bins, times[-1], uniform, state, *scratch)
            if abs(state[MEAN] - mean) + abs(state[SIGMA] - sigma) < 0.002 * sigma:
                break
        return likelihood

    state = np.array([1, 0.1, 0.8, 0.4, 0.1, 0, 0])
    gaussian, boxed = improve(state, False, 40), state.copy()
    uniform = improve(boxed, True, 3) > gaussian
    if uniform:
        improve(state := boxed, True, 10)
    values = {
        "mean_pri_us": state[MEAN] * unit_us,
        "jitter": state[SIGMA] / state[MEAN] * (math.sqrt(3) if uniform else 1),
        "uniform_jitter": uniform,
    }
    return Fit(values | rates(len(times) - 1, state[GENUINE], state[EMITTED]))


@kernel
def _em_round(
    bins: np.ndarray,
    duration: float,
    uniform: bool,
    state: np.ndarray,
    shares: np.ndarray,
    table: np.ndarray,
) -> float:
    """Improve `state`, and return the log-likelihood that it had.

    A link is one interval with probability KEPT. Otherwise it is two, and goes on with RUN.
    """
    mean, sigma, spurious = state[MEAN], state[SIGMA], state[SPURIOUS]
    # For each bin: a link's density; that times its expected 1, k, 1/k and [k = 1]; its weight.
    stray = 1e-5 / mean
    for place in range(BINS):
        table[0, place] = stray
        for row in range(1, 6):
            table[row, place] = 0
    chance, steps = state[KEPT], 1
    while chance > 1e-6 and steps < 40:
        width = sigma * math.sqrt(steps)
        low = steps * mean - 4.5 * width
        place = int(math.sqrt(low) * BINS_PER_ROOT) if low > 0 else 0
        while place < BINS - 1:
            z = (((place + 0.5) / BINS_PER_ROOT) ** 2 - steps * mean) / width
            if z > 4.5:
                break
            if uniform and steps == 1:
                density = chance * math.exp(-((z / BOX_WIDTH) ** 12)) / (BOX_AREA * width)
            else:
                density = chance * math.exp(-0.5 * z * z) / (math.sqrt(2 * math.pi) * width)
            table[0, place] += density
            table[1, place] += density
            table[2, place] += density * steps
            table[3, place] += density / steps
            table[4, place] += density * (steps == 1)
            place += 1
        chance = (1 - state[KEPT]) * (1 - state[RUN]) if steps == 1 else chance * state[RUN]
        steps += 1

    # Forward: the share of each pulse's likelihood that comes by each link. The last column holds
    # the odds that a pulse is spurious, and later the probability that it is genuine.
    likelihood, product = -spurious * duration, 1.0
    shares[0, REACH] = 0
    for pulse in range(1, len(bins)):
        total, skipped = 0.0, 1.0
        for lag in range(REACH):
            shares[pulse, lag] = skipped * table[0, bins[pulse, lag]]
            total += shares[pulse, lag]
            skipped *= shares[pulse - 1 - lag, REACH] if lag < pulse else 0.0
        scale = 1 / total
        for lag in range(REACH):
            shares[pulse, lag] *= scale
        shares[pulse, REACH] = spurious * scale
        product *= total
        if not 1e-100 < product < 1e100:
            likelihood, product = likelihood + math.log(product), 1.0
    for pulse in range(len(bins)):
        shares[pulse, REACH] = pulse == len(bins) - 1
    for pulse in range(len(bins) - 1, 0, -1):
        for lag in range(REACH if pulse > REACH else pulse):
            weight = shares[pulse, REACH] * shares[pulse, lag]
            shares[pulse - 1 - lag, REACH] += weight
            table[5, bins[pulse, lag]] += weight

    genuine = links = singles = emitted = time = squares = 0.0
    for place in range(BINS):
        weight, delay = table[5, place] / table[0, place], ((place + 0.5) / BINS_PER_ROOT) ** 2
        genuine += table[5, place]
        links += weight * table[1, place]
        time += weight * table[1, place] * delay
        emitted += weight * table[2, place]
        squares += weight * table[3, place] * delay * delay
        singles += weight * table[4, place]
    if links > 1:
        state[MEAN] = time / emitted
        variance = (squares - time * time / emitted) / links
        state[SIGMA] = math.sqrt(variance) if variance > 9e-6 else 3e-3
        state[KEPT] = (singles + 0.5) / (links + 1)
        state[RUN] = 1 - (links - singles + 0.5) / (emitted - links + 1)
    state[SPURIOUS] = (len(bins) - 0.99 - genuine) / duration
    state[GENUINE], state[EMITTED] = genuine, duration / state[MEAN]
    if genuine - links < 0.5:
        state[EMITTED] = emitted + genuine - links
    return likelihood + math.log(product)
