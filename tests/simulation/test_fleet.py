import numpy as np
import polars as pl
import pytest

import prisim
from prisim.errors import InputError

LEVELS = 1000 + 20.0 * np.arange(34)


def fleet(scenes=1, **changes):
    return pl.DataFrame(prisim.simulate({"name": "fleet", **changes}, scenes=scenes, seed=0))


def test_copies_and_recordings_vary_as_the_spec_says():
    pulses = fleet(copies=150, recordings=6, pulses=100, levels_us=[1000], perturbation_us=0,
                   level_error_us=0, missing_rate=0, spurious_rate=0)  # fmt: skip
    pulses = pulses.with_columns(pri_us=pl.col("toa_us").diff().over("recording_id"))
    for name, mean, error, drift, noise in [
        ("rf_mhz", 3000, 0.2, 0.5, 0.5),
        ("pw_us", 2, 0.005, 0.01, 0.02),
        ("pri_us", 1000, 0.002, 0.001, 0),
    ]:
        values = pulses[name].to_numpy().reshape(150, 6, 100)[..., 1:]
        assert values.mean() == pytest.approx(mean, abs=error / 2)
        assert values.std(2, ddof=1).mean() == pytest.approx(noise, rel=0.02, abs=1e-9)
        assert values.mean(2).var(1, ddof=1).mean() == pytest.approx(drift**2, rel=0.2)
        assert values.mean((1, 2)).var() == pytest.approx(error**2 + drift**2 / 6, rel=0.35)


def test_each_copy_has_its_own_levels_and_bound():
    still = {"clock_error_ppm": 0, "clock_drift_ppm": 0, "missing_rate": 0, "spurious_rate": 0}
    toa_us = fleet(copies=40, recordings=1, pulses=34 * 300 + 1, **still)["toa_us"].to_numpy()
    pri_us = np.diff(toa_us.reshape(40, -1))
    assert set(np.round(np.diff(pri_us)).ravel()) == {20, -660}
    by_level = np.sort(pri_us).reshape(40, 34, 300)
    low, high = by_level[..., 0], by_level[..., -1]
    assert ((low + high) / 2 - LEVELS).std() == pytest.approx(0.004, rel=0.06)
    bounds = (high - low).mean(1) / 2
    assert 0.029 < bounds.min() < 0.045 and 0.115 < bounds.max() < 0.13


def test_pulses_are_lost_and_added():
    pri_us = fleet(recordings=5)["toa_us"].to_numpy().reshape(60, 1000)
    intact = np.abs(np.diff(pri_us)[..., None] - LEVELS).min(2) < 0.2
    assert intact.mean() == pytest.approx(0.95**2 * np.exp(-0.02) / 0.97, abs=0.006)


def test_ids_run_on_through_fleets_that_do_not_depend_on_each_other():
    small = {"copies": 2, "recordings": 3, "pulses": 50}
    both = fleet(2, **small)
    assert both.filter(fleet_id=0).equals(fleet(1, **small))
    ids = both.select("recording_id", "emitter").unique(maintain_order=True)
    assert ids.rows() == [(number, number // 3) for number in range(12)]


@pytest.mark.parametrize(
    ("changes", "message"), [({"pulses": 10**7}, "at most"), ({"levels_us": []}, "levels_us")]
)
def test_a_bad_fleet_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        fleet(**changes)
