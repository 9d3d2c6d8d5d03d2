"""What comes between an ideal pattern and the arrival times that a receiver reports."""

from typing import Annotated

import numpy as np

from prisim.simulation.distribution import Distribution, Fraction, Share, fixed, within
from prisim.simulation.patterns import IMPAIRMENT
from prisim.spec import Spec


class Impairments(Spec):
    missing_rate: Fraction = fixed(0)
    """The chance that a pulse is lost."""
    missing_run_share: Share = 0
    """The share of sequences that lose pulses in runs, not one by one."""
    missing_run_pulses: Annotated[Distribution, within(1, 1000)] = fixed(2)
    """The mean length of those runs."""
    spurious_rate: Annotated[Distribution, within(0, 10)] = fixed(0)
    """Spurious pulses per emitted pulse, falling uniformly in time."""
    echo_rate: Fraction = fixed(0)
    """The chance that a received pulse is followed by its echo."""
    echo_delay: Fraction = fixed(0.1)
    """Relative to the base PRI."""
    outlier_rate: Fraction = fixed(0)
    """The chance that an interval is replaced by any value up to twice the mean PRI."""
    perturbation_us: Annotated[Distribution, within(0, 1e6)] = fixed(0)
    """Each interval moves uniformly within ± this."""
    roughness_share: Share = 0
    roughness: Fraction = fixed(0)
    """σ of Gaussian noise on the intervals, relative to the pattern's own σ."""
    timing_error: Fraction = fixed(0)
    """σ of Gaussian error on the arrival times, relative to the base PRI."""
    tick_share: Share = 0
    tick: Fraction = fixed(0)
    """The step to which arrival times are rounded, relative to the base PRI."""

    def draw(self, rng: np.random.Generator, base_us: np.ndarray, std_us: np.ndarray) -> np.ndarray:
        """One `IMPAIRMENT` record for each pattern, given its base PRI and its σ."""
        count = len(base_us)

        def sometimes(share: float, values: Distribution) -> np.ndarray:
            return (rng.random(count) < share) * values.draw(rng, count)

        drawn = np.empty(count, IMPAIRMENT)
        drawn["missing_rate"] = missing = self.missing_rate.draw(rng, count)
        runs = sometimes(self.missing_run_share, self.missing_run_pulses)
        # Independent losses come in runs too; and at least one pulse survives between two runs.
        drawn["missing_run_pulses"] = np.where(
            runs > 0, np.maximum(runs, missing / (1 - missing)), 1 / (1 - missing)
        )
        drawn["spurious_rate"] = self.spurious_rate.draw(rng, count)
        drawn["perturbation_us"] = self.perturbation_us.draw(rng, count)
        roughness = sometimes(self.roughness_share, self.roughness)
        drawn["roughness_us"] = roughness * std_us
        drawn["timing_error_us"] = self.timing_error.draw(rng, count) * base_us
        drawn["tick_us"] = sometimes(self.tick_share, self.tick) * base_us
        # Drawn only when asked for, so that the sets of other scenarios keep their content.
        drawn[["outlier_rate", "echo_rate", "echo_delay_us"]] = 0
        if self.outlier_rate.high:
            drawn["outlier_rate"] = self.outlier_rate.draw(rng, count)
        if self.echo_rate.high:
            drawn["echo_rate"] = self.echo_rate.draw(rng, count)
            drawn["echo_delay_us"] = self.echo_delay.draw(rng, count) * base_us
        return drawn
