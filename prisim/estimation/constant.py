"""A constant PRI: the time that its track spans, over the intervals emitted in it."""

import numpy as np

from prisim.estimation.fit import Fit
from prisim.estimation.peaks import estimate_noise, find_modal_pri
from prisim.estimation.tracking import follow_train

MODE_TOLERANCE = 0.04  # of the PRI: wider bears more timing error, but admits more strays


def fit_constant(toa_us: np.ndarray) -> Fit | None:
    pri_us = np.diff(toa_us)
    levels_us = np.array([find_modal_pri(pri_us, MODE_TOLERANCE)])
    track = follow_train(toa_us, levels_us, estimate_noise(pri_us))
    if not track.explains(toa_us):
        return None
    mean_us = track.delay_us.sum() / track.steps.sum()
    return Fit({"mean_pri_us": mean_us} | track.compute_rates(track.count_emitted(toa_us, mean_us)))
