"""Finding the channels: single linkage proposes them, and each must stand out from the strays."""

import numpy as np

from prisim.clustering.cuts.merges import labels_after, merges_up_to
from prisim.clustering.linkage import linkage
from prisim.emitters.sorting.channels import (
    STRAY,
    Channel,
    assign_pulses,
    fit_channel,
    measure_mahalanobis,
    pool_sigmas,
)
from prisim.emitters.sorting.clutter import (
    BODY_SIGMAS,
    WIDEST_GATE_SIGMAS,
    find_gate,
    is_broad,
    is_lumpy,
)
from prisim.emitters.sorting.space import Space
from prisim.emitters.sorting.timing import Train
from prisim.emitters.sorting.valleys import split_at_valleys

SAMPLE_PULSES = 10_000  # from which the noise is learnt
LARGE_SAMPLE_PULSES = 400_000  # of those left over, among which faint emitters are sought
FEWEST_PULSES = 6  # in a channel: fewer give no usable σ
WELL_SAMPLED_PULSES = 60  # the MAD of fewer is uncertain by over 15%
FIRST_CUT_SIGMAS = 3.0  # high enough to link the few pulses of a faint channel
MOST_ROUNDS, MOST_CUTS, MOST_REFITS = 12, 12, 8  # these bound the time taken
MOST_MISSES = 8  # groups are tried largest first, so after this many the rest are likely chance
CONVERGED_ONE_IN = 50  # a fit has converged when its count changes by no more than 1 in this


def find_channels(
    points: np.ndarray, toa_us: np.ndarray | None, space: Space
) -> tuple[list[Channel], np.ndarray]:
    """The channels, and each pulse's channel or STRAY. `points` are in time order.

    Each round searches what the rounds before left over, so that emitters with far fewer pulses,
    or far more noise, come to light once the others are out of the way.
    """
    rng = np.random.default_rng(0)
    channels: list[Channel] = []
    left, left_us = points, toa_us
    for _ in range(MOST_ROUNDS):
        if len(left) < FEWEST_PULSES:
            break
        search = _Round(left, left_us, space, channels, rng)
        found = (channels and search.run(pool_sigmas(channels))) or search.run(None)
        if not found:
            break
        channels += found
        # A heavy tail must not hide a faint neighbour from the next round.
        narrowed = [c._replace(gate_sigmas=min(c.gate_sigmas, WIDEST_GATE_SIGMAS)) for c in found]
        strays = assign_pulses(left, narrowed, space) == STRAY
        left, left_us = left[strays], None if left_us is None else left_us[strays]
    if not channels:
        return [], np.full(len(points), STRAY, np.int32)
    return channels, assign_pulses(points, channels, space)


class _Round:
    """One search of a sample of `pulses`. `known` holds the channels of earlier rounds."""

    def __init__(
        self,
        pulses: np.ndarray,
        toa_us: np.ndarray | None,
        space: Space,
        known: list[Channel],
        rng: np.random.Generator,
    ) -> None:
        self.pulses, self.toa_us, self.space, self.rng = pulses, toa_us, space, rng
        self.known = known
        self.found: list[Channel] = []

    def run(self, sigmas: np.ndarray | None) -> list[Channel]:
        """Find the channels at the scale `sigmas`, or with None at the sample's own scale."""
        count = len(self.pulses)
        size = min(count, SAMPLE_PULSES if sigmas is None else LARGE_SAMPLE_PULSES)
        self.rows = np.sort(self.rng.choice(count, size, replace=False, shuffle=False))
        self.sample = self.space.dither(self.pulses[self.rows], self.rng)
        self.unclaimed = np.ones(size, bool)
        if sigmas is None:
            parts = split_at_valleys(self.sample, self.space)
            sigmas = pool_sigmas([fit_channel(self.sample[part], self.space) for part in parts])
        tree = linkage(self.space.standardise(self.sample, sigmas))
        # Where strays are dense, they chain everything together. A lower cut parts them.
        for halvings in range(MOST_CUTS):
            self._search_cut(tree, FIRST_CUT_SIGMAS / 2**halvings)
        # A channel of which a thin sample holds few pulses is fitted better in a later round.
        well_sampled = [c for c in self.found if c.pulses * size >= WELL_SAMPLED_PULSES * count]
        return well_sampled if well_sampled and 2 * size < count else self.found

    def _search_cut(self, tree: np.ndarray, height: float) -> None:
        labels = labels_after(tree, merges_up_to(tree, height))
        sizes = np.bincount(labels[self.unclaimed])
        large = np.flatnonzero(sizes >= FEWEST_PULSES)
        misses = 0
        for label in large[np.argsort(-sizes[large], kind="stable")]:
            group = np.flatnonzero((labels == label) & self.unclaimed)
            if len(group) < FEWEST_PULSES:
                continue
            parts = split_at_valleys(self.sample[group], self.space)
            misses += 1
            for part in sorted(parts, key=len, reverse=True):
                # The group's other parts are neighbours, and must not count as background.
                eligible = self.unclaimed.copy()
                eligible[group] = False
                eligible[group[part]] = True
                if channel := self._claim_channel(group[part], eligible):
                    misses = 0
                    self.found.append(channel)
            if misses == MOST_MISSES:
                return

    def _claim_channel(self, members: np.ndarray, eligible: np.ndarray) -> Channel | None:
        """Grow the members by iterative σ-clipping, and claim their cluster if it is a channel."""
        for _ in range(MOST_REFITS):
            if len(members) < FEWEST_PULSES:
                return None
            channel = fit_channel(self.sample[members], self.space)
            distances = measure_mahalanobis(self.sample, channel, self.space)
            before, members = len(members), np.flatnonzero((distances < BODY_SIGMAS) & eligible)
            if abs(len(members) - before) <= before // CONVERGED_ONE_IN:
                break
        gate = find_gate(distances[eligible], len(self.space.names))
        if not gate or len(members) < FEWEST_PULSES or self._is_clutter(channel, members):
            return None
        self.unclaimed &= (distances >= min(gate, WIDEST_GATE_SIGMAS)) | ~eligible
        pulses = len(members) * len(self.pulses) / len(self.sample)
        return channel._replace(pulses=pulses, gate_sigmas=gate)

    def _is_clutter(self, channel: Channel, members: np.ndarray) -> bool:
        """Strays form clusters too: broad or lumpy ones, whose pulses arrive at random."""
        return not self._has_dead_time(channel, members) and (
            is_broad(channel, [*self.known, *self.found], self.space)
            or is_lumpy(channel, self.sample[members], self.space)
        )

    def _has_dead_time(self, channel: Channel, members: np.ndarray) -> bool:
        if self.toa_us is None:
            return False
        # Take consecutive pulses, since a thin sample of any train looks random.
        middle = self.rows[members[len(members) // 2]]
        stretch = slice(max(0, middle - SAMPLE_PULSES), middle + SAMPLE_PULSES)
        pulses, toa_us = self.pulses[stretch], self.toa_us[stretch]
        inside = np.flatnonzero(measure_mahalanobis(pulses, channel, self.space) < BODY_SIGMAS)
        if self.found:
            inside = inside[assign_pulses(pulses[inside], self.found, self.space) == STRAY]
        return Train(toa_us[inside]).has_dead_time()
