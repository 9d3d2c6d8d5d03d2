"""Scenes built without prisim's simulator, as someone else's receiver might record them."""

import numpy as np
import polars as pl


def observed(pri_us, rng, missing=0.1, spurious=0.1):
    """The intervals that are left once pulses are lost and others added."""
    toa_us = np.cumsum(pri_us)
    strays = rng.uniform(0, toa_us[-1], int(spurious * len(toa_us)))
    return np.diff(np.sort(np.r_[toa_us[rng.random(len(toa_us)) >= missing], strays]))


class Receiver:
    def __init__(self, seed=0, noise=(0.5, 0.01, 1.0), duration_us=1e6):
        """`noise` is in MHz, µs and degrees."""
        self.rng, self.noise, self.duration_us = np.random.default_rng(seed), noise, duration_us
        self.parts = []

    def emitter(self, pri_us, rf, pw, aoa, *, noise=None, order="random", missing=0.05):
        """A list of RFs or widths is hopped over; a function gives the value at each time."""
        levels = np.resize(pri_us, int(self.duration_us / np.mean(pri_us)))
        toa_us = np.cumsum(levels) - self.rng.random() * levels[0]
        count = len(toa_us)
        columns = {"toa_us": toa_us + self.rng.normal(0, 0.02, count)}
        for name, setting, sigma in zip(
            ("rf_mhz", "pw_us", "aoa_deg"), (rf, pw, aoa), noise or self.noise, strict=True
        ):
            if callable(setting):
                values = setting(toa_us / self.duration_us)
            elif order == "random":
                values = self.rng.choice(np.atleast_1d(setting), count)
            else:  # in turn, dwelling for `order` pulses on each
                values = np.resize(np.repeat(setting, order), count)
            columns[name] = values + sigma * self.rng.standard_normal(count)
        part = pl.DataFrame(columns).with_columns(emitter=pl.lit(len(self.parts)))
        self.parts.append(part.filter(self.rng.random(count) >= missing))
        return self

    def pulses(self, strays=0):
        uniform = self.rng.uniform
        others = pl.DataFrame(
            {
                "toa_us": uniform(0, self.duration_us, strays),
                "rf_mhz": uniform(2000, 12000, strays),
                "pw_us": uniform(0.1, 30, strays),
                "aoa_deg": uniform(-180, 180, strays),
                "emitter": np.full(strays, -1, np.int32),
            }
        )
        angle = (pl.col("aoa_deg") + 180) % 360 - 180
        return pl.concat([*self.parts, others]).with_columns(angle).sort("toa_us")


def three_radars(**receiver):
    """Constant at 180°, a hopping stagger, and a slow one."""
    return (
        Receiver(**receiver)
        .emitter(500, 9400, 1.0, 180)
        .emitter([700, 1100, 900], [5600, 5625, 5650, 5675], 5.0, 40)
        .emitter(2500, 3000, 12.0, -70)
    )
