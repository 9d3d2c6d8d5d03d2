"""Jitter: EM for a renewal process with lost pulses, among Poisson arrivals.

No single track is trusted, since wide jitter lets a spurious pulse pass for a genuine one. As in
the Baum-Welch algorithm, a forward and a backward pass weight every link by its probability.
"""

import math

import numpy as np

from prisim.compiling import kernel
from prisim.estimation.fit import Fit
from prisim.estimation.peaks import find_modal_pri
from prisim.estimation.rates import compute_rates

MODE_TOLERANCE = 0.2  # of the PRI: wide, to hold most of a jittered peak
MAX_LAG = 6  # observed intervals in a link: each costs time
# Delays are binned by their square root, since the σ of a sum of intervals grows as that does.
BINS_PER_ROOT, BINS = 200, 1024
# The state's entries. A link is one step with probability SINGLE; else two, and more with RUN each.
MEAN, SIGMA, SINGLE, RUN, SPURIOUS, GENUINE, EMITTED = range(7)
START = 1, 0.1, 0.8, 0.4, 0.1, 0, 0  # moderate jitter and losses, in units of the modal interval
GAUSSIAN_ROUNDS, TRIAL_ROUNDS, UNIFORM_ROUNDS = 40, 3, 10  # fewer for uniform, which starts close
EM_TOLERANCE = 0.002  # of σ: EM ends when the mean and σ move by less
# A generalised Gaussian exp(−(x/1.78σ)^12) stands for uniform: soft edges forgive an error in σ.
BOX_POWER, BOX_WIDTH, BOX_AREA = 12, 1.7806, 3.411
GAP_DENSITY = 1e-5  # of a link of any length, so that no gap is impossible
MAX_STEPS, MIN_CHANCE, MAX_SIGMAS = 40, 1e-6, 4.5  # links beyond these are too rare to tabulate
MIN_SIGMA = 3e-3  # about a bin's own rounding error, below which σ cannot be measured
MIN_SPURIOUS = 0.01  # pulses, since EM could never leave a rate of 0
MAX_PRODUCT = 1e100  # likelihoods are multiplied up to here: it saves logarithms, short of overflow


def fit_jitter(toa_us: np.ndarray) -> Fit:
    """Gaussian or uniform jitter, whichever is likelier. A round takes O(pulses × `MAX_LAG`)."""
    unit_us = find_modal_pri(np.diff(toa_us), MODE_TOLERANCE)
    times = toa_us / unit_us
    delays = np.zeros((len(times), MAX_LAG))
    for lag in range(1, MAX_LAG + 1):
        delays[lag:, lag - 1] = times[lag:] - times[:-lag]
    bins = np.minimum(np.sqrt(delays) * BINS_PER_ROOT, BINS - 1).astype(np.uint16)
    scratch = np.empty((len(times), MAX_LAG + 1)), np.empty((6, BINS))

    def run_em(state: np.ndarray, uniform: bool, rounds: int) -> float:
        for _ in range(rounds):
            mean, sigma = state[:2].tolist()
            likelihood = _run_em_round(bins, times[-1], uniform, state, *scratch)
            if abs(state[MEAN] - mean) + abs(state[SIGMA] - sigma) < EM_TOLERANCE * sigma:
                break
        return likelihood

    state = np.array(START)
    gaussian, boxed = run_em(state, False, GAUSSIAN_ROUNDS), state.copy()
    uniform = run_em(boxed, True, TRIAL_ROUNDS) > gaussian
    if uniform:
        run_em(state := boxed, True, UNIFORM_ROUNDS)
    jitter = state[SIGMA] / state[MEAN] * (math.sqrt(3) if uniform else 1)
    values = {"mean_pri_us": state[MEAN] * unit_us, "jitter": jitter, "uniform_jitter": uniform}
    return Fit(values | compute_rates(len(times) - 1, state[GENUINE], state[EMITTED]))


@kernel
def _run_em_round(
    bins: np.ndarray,
    duration: float,
    uniform: bool,
    state: np.ndarray,
    shares: np.ndarray,
    table: np.ndarray,
) -> float:
    """Improve `state`, and return the log-likelihood that it had. `bins` is (pulses, lags)."""
    mean, sigma, spurious = state[MEAN], state[SIGMA], state[SPURIOUS]
    # The rows hold, for each bin: the density of a link; the sums over its steps k of the density
    # times 1, k, 1/k and [k = 1]; and the expected number of links.
    for place in range(BINS):
        table[0, place] = GAP_DENSITY / mean
        for row in range(1, 6):
            table[row, place] = 0
    chance, steps = state[SINGLE], 1
    while chance > MIN_CHANCE and steps < MAX_STEPS:
        width = sigma * math.sqrt(steps)
        low = steps * mean - MAX_SIGMAS * width
        place = int(math.sqrt(low) * BINS_PER_ROOT) if low > 0 else 0
        while place < BINS - 1:
            z = (((place + 0.5) / BINS_PER_ROOT) ** 2 - steps * mean) / width
            if z > MAX_SIGMAS:
                break
            if uniform and steps == 1:
                density = chance * math.exp(-((z / BOX_WIDTH) ** BOX_POWER)) / (BOX_AREA * width)
            else:
                density = chance * math.exp(-0.5 * z * z) / (math.sqrt(2 * math.pi) * width)
            table[0, place] += density
            table[1, place] += density
            table[2, place] += density * steps
            table[3, place] += density / steps
            table[4, place] += density * (steps == 1)
            place += 1
        chance = (1 - state[SINGLE]) * (1 - state[RUN]) if steps == 1 else chance * state[RUN]
        steps += 1

    # Forward: the share of each pulse's likelihood that comes by each link. The last column holds
    # the odds that a pulse is spurious, and later the probability that it is genuine.
    likelihood, product = -spurious * duration, 1.0
    shares[0, MAX_LAG] = 0
    for pulse in range(1, len(bins)):
        total, skipped = 0.0, 1.0
        for lag in range(MAX_LAG):
            shares[pulse, lag] = skipped * table[0, bins[pulse, lag]]
            total += shares[pulse, lag]
            skipped *= shares[pulse - 1 - lag, MAX_LAG] if lag < pulse else 0.0
        scale = 1 / total
        for lag in range(MAX_LAG):
            shares[pulse, lag] *= scale
        shares[pulse, MAX_LAG] = spurious * scale
        product *= total
        if not 1 / MAX_PRODUCT < product < MAX_PRODUCT:
            likelihood, product = likelihood + math.log(product), 1.0
    # Backward: each genuine pulse passes its probability on to those that it may follow.
    for pulse in range(len(bins)):
        shares[pulse, MAX_LAG] = pulse == len(bins) - 1
    for pulse in range(len(bins) - 1, 0, -1):
        for lag in range(MAX_LAG if pulse > MAX_LAG else pulse):
            weight = shares[pulse, MAX_LAG] * shares[pulse, lag]
            shares[pulse - 1 - lag, MAX_LAG] += weight
            table[5, bins[pulse, lag]] += weight

    # The M-step. Half a count on each side keeps the probabilities off 0 and 1.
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
        state[SIGMA] = math.sqrt(variance) if variance > MIN_SIGMA**2 else MIN_SIGMA
        state[SINGLE] = (singles + 0.5) / (links + 1)
        state[RUN] = 1 - (links - singles + 0.5) / (emitted - links + 1)
    state[SPURIOUS] = (len(bins) - 1 - genuine + MIN_SPURIOUS) / duration
    state[GENUINE], state[EMITTED] = genuine, duration / state[MEAN]
    if genuine - links < 0.5:  # With no gap of unknown length, the steps can be counted.
        state[EMITTED] = emitted + genuine - links
    return likelihood + math.log(product)
