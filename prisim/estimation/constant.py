"""A constant PRI: the time that its track spans, over the intervals emitted in it."""

import numpy as np

from prisim.estimation.clusters import commonest, level_noise
from prisim.estimation.fit import Fit
from prisim.estimation.tracking import follow


def fit_constant(times: np.ndarray) -> Fit | None:
    pri_us = np.diff(times)
    track = follow(times, np.array([commonest(pri_us, 0.04)]), level_noise(pri_us))
    if not track.explains(times):
        return None
    mean_us = track.delay_us.sum() / track.steps.sum()
    return Fit({"mean_pri_us": mean_us} | track.rates(track.emitted(times, mean_us)))
