"""Telling a channel from the stray pulses around it, and from a cluster that strays form.

The thresholds are empirical. They trade faint or noisy emitters missed against false ones.
"""

import math

import numpy as np

from prisim.clustering.cuts.merges import merges_up_to
from prisim.clustering.linkage import linkage
from prisim.emitters.sorting.channels import STUDENT_DOF, Channel, pool_sigmas
from prisim.emitters.sorting.space import LEAST_DITHER, Space
from prisim.emitters.sorting.valleys import compare_rates

CORE_SIGMAS, BODY_SIGMAS = 2.0, 4.0  # the core holds most of a Gaussian, and the body 99.9%
SHELL_SIGMAS = (6.0, 12.0, 24.0)  # each starts at the body; a neighbour may spoil the wider ones
LEAST_CONTRAST = 4.0  # the core's density over a shell's
LEAST_LLR = 10.0  # plus log n, since each of n pulses is a chance of a false alarm
HEAVY_TAIL_SHARE = 0.01  # in the first shell: about ten times a Gaussian's share, or more
HEAVY_TAIL_DOF = 3.0
WIDEST_GATE_SIGMAS, WIDEST_HEAVY_GATE_SIGMAS = 7.0, 16.0  # bounds for where there are no strays
# A cluster of strays is broad: its σ is this many times the channels', or this share of the span.
STRAY_NOISE_RATIO, STRAY_SPAN_SHARE = 6.0, 0.15
LEAST_STRAY_SPAN_SHARE = 0.01  # a narrower cluster is an emitter, however much noisier than others
STRAY_SIGMA_DEG = 45.0  # a cluster so broad in angle has no direction of arrival
LUMP_NEIGHBOURS = 0.2  # so few that single linkage leaves a Gaussian in fragments


def find_gate(distances: np.ndarray, columns: int) -> float:
    """The gate of a cluster, in σ, from all pulses' distances to it; 0 if it may be chance.

    As in a smallest-of CFAR detector, the background is the least density in the shells around it.
    The gate lies where Student's density, peak·(1 + r²/ν)^(−(ν + columns)/2), falls to that.
    """
    least_llr = LEAST_LLR + math.log(len(distances))
    near = np.sort(distances[distances < SHELL_SIGMAS[-1]])
    radii = (CORE_SIGMAS, BODY_SIGMAS, *SHELL_SIGMAS)
    core, body, *within = np.searchsorted(near, radii).astype(float)
    # Volumes are in units of the core's, so the core's count is also its density.
    volumes = [(r**columns - BODY_SIGMAS**columns) / CORE_SIGMAS**columns for r in SHELL_SIGMAS]
    densities = [
        (count - body) / volume
        for count, volume in zip(within, volumes, strict=True)
        if core * volume > LEAST_CONTRAST * (count - body)
        and compare_rates(core, 1.0, count - body, volume) > least_llr
    ]
    if not densities:
        return 0.0
    background = min(densities)
    # The least of several estimates is biased low, so a tail must exceed it amply.
    tail = within[0] - body - 3 * background * volumes[0]
    widest, dof = WIDEST_GATE_SIGMAS, STUDENT_DOF
    if tail > max(2, HEAVY_TAIL_SHARE * body):
        widest, dof = WIDEST_HEAVY_GATE_SIGMAS, HEAVY_TAIL_DOF
    # The peak is about twice as dense as the core is on average.
    contrast = 2 * core / background if background else math.inf
    return min(widest, math.sqrt(dof * (contrast ** (2 / (dof + columns)) - 1)))


def is_broad(channel: Channel, others: list[Channel], space: Space) -> bool:
    """Whether it is as broad as strays are in every column, or has no direction."""
    fills_span = channel.sigmas > STRAY_SPAN_SHARE * space.spans
    # Coarse quantisation gives strays identical values too, so such a column proves nothing.
    quantised = channel.sigmas < LEAST_DITHER * space.coarsest_steps
    ratios = channel.sigmas / pool_sigmas(others or [channel])
    noisier = (ratios > STRAY_NOISE_RATIO / 2) & (np.log(ratios).mean() > np.log(STRAY_NOISE_RATIO))
    noisier &= channel.sigmas > LEAST_STRAY_SPAN_SHARE * space.spans
    broad = fills_span | noisier | (quantised & fills_span.any())
    return bool(broad.all()) or is_omnidirectional(channel, space)


def is_omnidirectional(channel: Channel, space: Space) -> bool:
    return bool(space.angle_column >= 0 and channel.sigmas[-1] > STRAY_SIGMA_DEG)


def is_lumpy(channel: Channel, points: np.ndarray, space: Space) -> bool:
    """Whether its pulses, `points`, hide a far denser cluster, which a lower cut will find."""
    count, columns = points.shape
    tree = linkage(space.subtract(points, channel.centre) / channel.sigmas)
    # Within this distance, a pulse at a Gaussian's peak expects LUMP_NEIGHBOURS others.
    height = math.sqrt(2) * (LUMP_NEIGHBOURS * math.gamma(columns / 2 + 1) / count) ** (1 / columns)
    largest_by_chance = 8 + 1.5 * math.log(count)
    return bool(tree[: merges_up_to(tree, height), 3].max(initial=0) > largest_by_chance)
