"""The hot loop: from drawn patterns and impairments to observed arrival times.

Each stage is a tight loop over one sequence's array, which stays in the processor's cache.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator

from prisim.compiling import kernel, kernel_part
from prisim.simulation.patterns import RAMP, SINE, STEPS

Record = Any  # one element of a PATTERN or IMPAIRMENT array

SINE_BLOCK = 64


@kernel_part
def _geometric(rng: Generator, scale: float) -> int:
    return 1 + int(min(rng.standard_exponential() * scale, 1e15))


@kernel_part
def _choose_survivors(rng: Generator, impairment: Record, survivors: np.ndarray) -> None:
    """Fill `survivors` with the numbers of the emitted pulses that are not lost.

    Runs of kept and lost pulses alternate, with geometric lengths: a two-state Markov chain.
    """
    missing, mean_run = impairment.missing_rate, impairment.missing_run_pulses
    kept_scale = -1 / np.log1p(-min(missing / (1 - missing) / mean_run, 1.0)) if missing else np.inf
    lost_scale = -1 / np.log1p(-1 / mean_run)
    survivors[:] = 0
    position = 0 if rng.random() < missing else _geometric(rng, kept_scale)
    while position < len(survivors):
        survivors[position] = _geometric(rng, lost_scale)
        position += _geometric(rng, kept_scale)
    lost = 0
    for position in range(len(survivors)):
        lost += survivors[position]
        survivors[position] = position + lost


@kernel_part
def _repeat(intervals: np.ndarray, period: int) -> None:
    """Copy the first period over the rest, doubling each time."""
    while period < len(intervals):
        copies = intervals[period : 2 * period]
        for pulse in range(len(copies)):
            copies[pulse] = intervals[pulse]
        period *= 2


@kernel_part
def _fill_steps(pattern: Record, intervals: np.ndarray) -> None:
    level = 0
    period = pattern.dwell_pulses.sum()
    spent = int(pattern.phase * period)
    while spent >= pattern.dwell_pulses[level]:
        spent -= pattern.dwell_pulses[level]
        level += 1
    for pulse in range(min(period, len(intervals))):
        intervals[pulse] = pattern.levels_us[level]
        spent += 1
        if spent == pattern.dwell_pulses[level]:
            spent = 0
            level = level + 1 if level + 1 < pattern.level_count else 0
    _repeat(intervals, period)


@kernel_part
def _fill_ramp(pattern: Record, intervals: np.ndarray) -> None:
    period = int(pattern.period_pulses)
    start, slope = pattern.min_pri_us, (pattern.max_pri_us - pattern.min_pri_us) / (period - 1)
    if pattern.falling:
        start, slope = pattern.max_pri_us, -slope
    step = int(pattern.phase * period)
    for pulse in range(min(period, len(intervals))):
        intervals[pulse] = start + slope * (step + pulse - period * (step + pulse >= period))
    _repeat(intervals, period)


@kernel_part
def _fill_sine(pattern: Record, intervals: np.ndarray) -> None:
    # sin(a + b) = sin a cos b + cos a sin b turns one short table into every block, and vectorises.
    step = 2 * math.pi / pattern.period_pulses
    sines, cosines = np.empty(SINE_BLOCK), np.empty(SINE_BLOCK)
    phasor, turn = 1 + 0j, np.exp(1j * step)
    for pulse in range(SINE_BLOCK):
        sines[pulse], cosines[pulse] = phasor.imag, phasor.real
        phasor *= turn
    mean_us = pattern.mean_pri_us
    start = mean_us * pattern.amplitude * np.exp(2j * math.pi * pattern.phase)
    for first in range(0, len(intervals), SINE_BLOCK):
        block = intervals[first : first + SINE_BLOCK]
        for pulse in range(len(block)):
            block[pulse] = mean_us + start.imag * cosines[pulse] + start.real * sines[pulse]
        start *= phasor


@kernel_part
def _add_uniform(rng: Generator, values: np.ndarray, bound: float) -> None:
    """Most draws happen here. SplitMix64 hashes a counter, so unlike `rng` it vectorises."""
    if not bound > 0:
        return
    key = np.uint64(rng.random() * 2.0**64)
    for index in range(len(values)):
        bits = key + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        values[index] += np.int32(bits >> np.uint64(32)) * (bound * 2.0**-31)


@kernel_part
def _add_gaussian(rng: Generator, values: np.ndarray, sigma: float) -> None:
    for index in range(len(values) if sigma > 0 else 0):
        values[index] += sigma * rng.standard_normal()


@kernel_part
def _emit(
    rng: Generator, pattern: Record, cycles: np.ndarray, impairment: Record, count: int
) -> np.ndarray:
    """The times of `count` emitted pulses."""
    times = np.empty(count)
    if pattern.random_order:
        for pulse in range(count):
            times[pulse] = pattern.levels_us[int(rng.random() * pattern.level_count)]
    elif pattern.shape == STEPS:
        _fill_steps(pattern, times)
    elif pattern.shape == RAMP:
        _fill_ramp(pattern, times)
    elif pattern.shape == SINE:
        _fill_sine(pattern, times)
    else:
        period = int(pattern.period_pulses)
        for pulse in range(min(period, count)):
            step = (int(pattern.phase * period) + pulse) % period
            times[pulse] = cycles[pattern.cycle_start + step]
        _repeat(times, period)
    if pattern.uniform_jitter:
        _add_uniform(rng, times, pattern.jitter * pattern.mean_pri_us)
    else:
        _add_gaussian(rng, times, pattern.jitter * pattern.mean_pri_us)
    _add_uniform(rng, times, impairment.perturbation_us)
    _add_gaussian(rng, times, impairment.roughness_us)
    for pulse in range(count if impairment.outlier_rate > 0 else 0):
        if rng.random() < impairment.outlier_rate:
            times[pulse] = 2 * pattern.mean_pri_us * rng.random()
    now = 0.0
    for pulse in range(count):
        interval = abs(times[pulse])
        times[pulse] = now
        now += interval
    return times


@kernel_part
def _mix_in_spurious(
    rng: Generator, genuine: np.ndarray, gap_us: float, out: np.ndarray
) -> np.ndarray:
    """Fill `out` with the first of `genuine` and of Poisson arrivals `gap_us` apart on average.

    A plain merge would mispredict a branch at every spurious pulse, so their places are found
    by binary searches that advance together. Returns which of `out` are genuine.
    """
    length = len(out)
    spurious = np.empty(length)
    count, now = 0, gap_us * rng.standard_exponential()
    while count < length and now < genuine[length - 1]:
        spurious[count] = now
        now += gap_us * rng.standard_exponential()
        count += 1
    earlier = np.zeros(count, np.uint64)
    span = length
    while span > 1:
        half = np.uint64(span // 2)
        probes = genuine[span // 2 - 1 :]
        for index in range(count):
            earlier[index] += half if probes[earlier[index]] <= spurious[index] else np.uint64(0)
        span -= span // 2
    is_genuine = np.ones(length + count, np.uint8)
    for index in range(count):
        earlier[index] += np.uint64(index)
        is_genuine[earlier[index]] = 0
    taken = np.uint64(0)
    for position in range(length):
        out[position] = genuine[taken]
        taken += is_genuine[position]
    for index in range(count):
        if earlier[index] < length:
            out[earlier[index]] = spurious[index]
    return is_genuine[:length]


@kernel_part
def _add_echoes(rng: Generator, impairment: Record, times: np.ndarray, genuine: np.ndarray) -> None:
    """Put each echo right after its pulse. The last pulses drop out to make room."""
    sources, from_emitter = times.copy(), genuine.copy()
    source, echo_is_due = 0, False
    for position in range(len(times)):
        if echo_is_due:
            times[position], genuine[position] = times[position - 1] + impairment.echo_delay_us, 0
            echo_is_due = False
        else:
            times[position], genuine[position] = sources[source], from_emitter[source]
            echo_is_due = from_emitter[source] > 0 and rng.random() < impairment.echo_rate
            source += 1


@kernel
def arrival_times(
    rng: Generator, pattern: Record, cycles: np.ndarray, impairment: Record, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first `count` observed arrival times in µs, ascending, and 1 for each genuine one."""
    survivors = np.empty(count, np.int64)
    _choose_survivors(rng, impairment, survivors)
    emitted = _emit(rng, pattern, cycles, impairment, survivors[-1] + 1)
    for position in range(count):
        emitted[position] = emitted[np.uint64(survivors[position])]
    times = np.empty(count)
    genuine = _mix_in_spurious(rng, emitted, pattern.mean_pri_us / impairment.spurious_rate, times)
    if impairment.echo_rate > 0:
        _add_echoes(rng, impairment, times, genuine)
    if impairment.timing_error_us > 0 or impairment.echo_rate > 0:
        _add_gaussian(rng, times, impairment.timing_error_us)
        # Errors and echoes swap only near neighbours, so an insertion sort is linear.
        for unsorted in range(1, count):
            position = unsorted
            while position > 0 and times[position] < times[position - 1]:
                times[position], times[position - 1] = times[position - 1], times[position]
                genuine[position], genuine[position - 1] = genuine[position - 1], genuine[position]
                position -= 1
    if impairment.tick_us > 0:
        for position in range(count):
            times[position] = np.rint(times[position] / impairment.tick_us) * impairment.tick_us
    return times, genuine


@kernel
def fill_sequences(
    rng: Generator,
    patterns: np.ndarray,
    cycles: np.ndarray,
    impairments: np.ndarray,
    offsets: np.ndarray,
    pri_us: np.ndarray,
    toa_us: np.ndarray,
    spurious: np.ndarray,
) -> None:
    """Write sequence `i`'s observed intervals to `pri_us[offsets[i]:offsets[i + 1]]`.

    Unless they are empty, `toa_us` and `spurious` get its pulses, which are one more.
    """
    for row in range(len(offsets) - 1):
        intervals = pri_us[offsets[row] : offsets[row + 1]]
        count = len(intervals) + 1
        times, genuine = arrival_times(rng, patterns[row], cycles, impairments[row], count)
        for position in range(len(intervals)):
            intervals[position] = times[position + 1] - times[position]
        for position in range(count if len(toa_us) else 0):
            toa_us[offsets[row] + row + position] = times[position] - times[0]
            spurious[offsets[row] + row + position] = not genuine[position]
