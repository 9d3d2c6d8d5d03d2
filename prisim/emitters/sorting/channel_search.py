"""Finding the channels: single linkage proposes them, and each must stand out from the strays."""

import math

import numpy as np

from prisim.clustering.cuts.merges import labels_after, merges_up_to
from prisim.clustering.linkage import linkage
from prisim.emitters.sorting.channels import (
    FREEDOM,
    STRAY,
    Channel,
    assigned,
    distances,
    fitted,
)
from prisim.emitters.sorting.space import LEAST_NOISE, Space
from prisim.emitters.sorting.timing import Train
from prisim.emitters.sorting.valleys import excess, split_at_valleys

SAMPLE = 10_000  # pulses from which noise widths are learnt
LARGE_SAMPLE = 400_000  # leftover pulses among which faint emitters are sought
MOST_ROUNDS = 12
FEWEST_PULSES = 6
WELL_SEEN = 60  # pulses
# Distances, in noise widths.
FIRST_CUT = 3.0
CORE, BODY = 2.0, 4.0
SHELLS = (BODY, 6.0, 12.0, 24.0)
FURTHEST, FURTHEST_TAIL = 7.0, 16.0  # a channel's reach, unless its tails are heavy; and if so
HEAVY_TAIL = 0.01  # the share in the first shell; a Gaussian has 0.001 or less
HEAVY_FREEDOM = 3.0
MOST_CUTS = 12
MOST_REFITS = 8
MOST_MISSES = 8  # groups are tried largest first, and the rest of a cut is then chance
LEAST_CONTRAST = 4.0
LEAST_EVIDENCE = 10.0  # and the log of the number of pulses, each a chance to be fooled
# Strays are this wide in every column: in others' noise widths, or as a share of all values.
STRAY_WIDTHS, STRAY_SPAN = 6.0, 0.15
LEAST_STRAY_SPAN = 0.01
STRAY_DEGREES = 45.0


def find_channels(
    points: np.ndarray, toa_us: np.ndarray | None, space: Space
) -> tuple[list[Channel], np.ndarray]:
    """The channels, and each pulse's. `points` are in time order.

    Each round searches what the rounds before left over, so that emitters with far fewer pulses,
    or far more noise, come to light once the others are out of the way.
    """
    rng = np.random.default_rng(0)
    channels: list[Channel] = []
    left, left_us = points, toa_us
    for _ in range(MOST_ROUNDS):
        if len(left) < FEWEST_PULSES:
            break
        search = _Search(left, left_us, space, channels, rng)
        found = (channels and search.at(noise_widths(channels))) or search.at(None)
        if not found:
            break
        channels += found
        # A long tail must not hide a faint neighbour from the next round.
        bodies = [channel._replace(reach=min(channel.reach, FURTHEST)) for channel in found]
        strays = assigned(left, bodies, space) == STRAY
        left, left_us = left[strays], None if left_us is None else left_us[strays]
    if not channels:
        return [], np.full(len(points), STRAY, np.int32)
    return channels, assigned(points, channels, space)


def noise_widths(channels: list[Channel]) -> np.ndarray:
    """Each column's scale: the median width, in which a large channel counts for somewhat more."""
    widths = np.array([channel.widths for channel in channels])
    weights = np.sqrt([channel.pulses for channel in channels])
    return np.asarray(np.quantile(widths, 0.5, axis=0, weights=weights, method="inverted_cdf"))


class _Search:
    """One round, on a sample of `pulses`. `known` holds the channels of earlier rounds."""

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

    def at(self, widths: np.ndarray | None) -> list[Channel]:
        """The channels that show at this scale. With none, the sample's own is found."""
        count = len(self.pulses)
        size = min(count, SAMPLE if widths is None else LARGE_SAMPLE)
        self.rows = np.sort(self.rng.choice(count, size, replace=False, shuffle=False))
        self.points = self.space.dithered(self.pulses[self.rows], self.rng)
        self.free = np.ones(size, bool)
        if widths is None:
            parts = split_at_valleys(self.points, self.space)
            widths = noise_widths([fitted(self.points[part], self.space) for part in parts])
        tree = linkage(self.space.flattened(self.points, widths))
        # Where strays are dense, they chain everything together. A lower cut parts them.
        for halvings in range(MOST_CUTS):
            self._cut(tree, FIRST_CUT / 2**halvings)
        # A channel of which the sample holds few is measured better in a later round.
        well_seen = [each for each in self.found if each.pulses * size >= WELL_SEEN * count]
        return well_seen if well_seen and 2 * size < count else self.found

    def _cut(self, tree: np.ndarray, height: float) -> None:
        labels = labels_after(tree, merges_up_to(tree, height))
        sizes = np.bincount(labels[self.free])
        large = np.flatnonzero(sizes >= FEWEST_PULSES)
        misses = 0
        for label in large[np.argsort(-sizes[large], kind="stable")]:
            group = np.flatnonzero((labels == label) & self.free)
            if len(group) < FEWEST_PULSES:
                continue
            parts = split_at_valleys(self.points[group], self.space)
            misses += 1
            for part in sorted(parts, key=len, reverse=True):
                # The group's other parts are neighbours, not background.
                open_to = self.free.copy()
                open_to[group] = False
                open_to[group[part]] = True
                if channel := self._channel_from(group[part], open_to):
                    misses = 0
                    self.found.append(channel)
            if misses == MOST_MISSES:
                return

    def _channel_from(self, members: np.ndarray, open_to: np.ndarray) -> Channel | None:
        """Grow the members into their whole cloud, and claim that if it is a channel."""
        for _ in range(MOST_REFITS):
            if len(members) < FEWEST_PULSES:
                return None
            channel = fitted(self.points[members], self.space)
            away = distances(self.points, channel, self.space)
            before, members = len(members), np.flatnonzero((away < BODY) & open_to)
            if abs(len(members) - before) <= before // 50:
                break
        reach = _reach(away[open_to], len(self.space.names))
        if not reach or len(members) < FEWEST_PULSES or self._is_strays(channel, members):
            return None
        self.free &= (away >= min(reach, FURTHEST)) | ~open_to
        return channel._replace(pulses=len(members) * len(self.pulses) / len(away), reach=reach)

    def _is_strays(self, channel: Channel, members: np.ndarray) -> bool:
        """The strays form clouds too: wide or lumpy ones, whose pulses keep no rhythm."""
        if self._has_rhythm(channel, members):
            return False
        return self._is_wide(channel) or self._is_lumpy(channel, members)

    def _has_rhythm(self, channel: Channel, members: np.ndarray) -> bool:
        if self.toa_us is None:
            return False
        # Consecutive pulses: a thin sample of any train looks random.
        middle = self.rows[members[len(members) // 2]]
        stretch = slice(max(0, middle - SAMPLE), middle + SAMPLE)
        pulses, toa_us = self.pulses[stretch], self.toa_us[stretch]
        inside = np.flatnonzero(distances(pulses, channel, self.space) < BODY)
        if self.found:
            inside = inside[assigned(pulses[inside], self.found, self.space) == STRAY]
        return Train(toa_us[inside]).has_dead_time()

    def _is_wide(self, channel: Channel) -> bool:
        everywhere = channel.widths > STRAY_SPAN * self.space.spans
        # Coarse rounding gives strays the very same values too.
        rounded = channel.widths < LEAST_NOISE * self.space.coarsest_steps
        known = [*self.known, *self.found]
        ratios = channel.widths / noise_widths(known or [channel])
        noisier = (ratios > STRAY_WIDTHS / 2) & (np.log(ratios).mean() > math.log(STRAY_WIDTHS))
        noisier &= channel.widths > LEAST_STRAY_SPAN * self.space.spans
        return bool(
            (everywhere | noisier | (rounded & everywhere.any())).all()
            or comes_from_all_round(channel, self.space)
        )

    def _is_lumpy(self, channel: Channel, members: np.ndarray) -> bool:
        """Whether it hides a far denser cloud, which a lower cut will find."""
        count, columns = len(members), len(self.space.names)
        tree = linkage(self.space.offsets(self.points[members], channel.centre) / channel.widths)
        # Within this distance, a pulse at a Gaussian's peak has a fifth of a neighbour.
        height = math.sqrt(2) * (0.2 * math.gamma(columns / 2 + 1) / count) ** (1 / columns)
        return bool(
            tree[: merges_up_to(tree, height), 3].max(initial=0) > 8 + 1.5 * math.log(count)
        )


def comes_from_all_round(channel: Channel, space: Space) -> bool:
    return bool(space.angle >= 0 and channel.widths[-1] > STRAY_DEGREES)


def _reach(away: np.ndarray, columns: int) -> float:
    """How far a cloud reaches, from the emptiest shell around it; 0 if it may be chance."""
    least = LEAST_EVIDENCE + math.log(len(away))
    near = np.sort(away[away < SHELLS[-1]])
    core, body, *within = np.searchsorted(near, (CORE, *SHELLS)).astype(float)
    rooms = [(radius**columns - BODY**columns) / CORE**columns for radius in SHELLS[1:]]
    densities = [
        (count - body) / room
        for count, room in zip(within, rooms, strict=True)
        if core * room > LEAST_CONTRAST * (count - body)
        and excess(core, 1.0, count - body, room) > least
    ]
    if not densities:
        return 0.0
    background = min(densities)
    tail = within[0] - body - 3 * background * rooms[0]
    heavy = tail > max(2, HEAVY_TAIL * body)
    furthest, freedom = (FURTHEST_TAIL, HEAVY_FREEDOM) if heavy else (FURTHEST, FREEDOM)
    # The peak is about twice as dense as the core is on average.
    contrast = 2 * core / background if background else math.inf
    # Where Student's density falls to the background.
    return min(furthest, math.sqrt(freedom * (contrast ** (2 / (freedom + columns)) - 1)))
