import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.cluster.hierarchy import linkage

from prisim.clustering.cuts.safe_area import automatic_cut
from prisim.emitters.identification.matching import KnownEmitters
from prisim.emitters.identification.signature import Signature, label_intervals, measure_signature
from prisim.errors import InputError
from tests.emitters.trains import FLEET_LEVELS, copy_of, train

TYPES = {
    "fleet": (FLEET_LEVELS, {}),
    "constant": ([1000], {}),
    "constant, heavily impaired": ([1000], {"missing": 0.4, "spurious": 0.3}),
    "constant, Gaussian": ([1000], {"bound": 0, "sigma": 0.05, "missing": 0.3}),
    "constant, between ticks": ([1000.3], {"tick": 1}),
    "flawless": ([500, 730, 610], {"bound": 0, "missing": 0, "spurious": 0}),
    "flawless but for strays": ([500, 730, 610], {"bound": 0}),
    "a level that is a sum": ([100, 200, 300], {}),
    "levels in clusters": ([100, 101, 102, 3000, 3001], {}),
    "a level used twice": ([500, 610, 500, 730], {"missing": 0.2}),
    "a short dwell at twice a long one": (np.repeat([100, 200, 470], [120, 10, 60]), {}),
    "rounded": (FLEET_LEVELS, {"tick": 0.1}),
    "long": (FLEET_LEVELS, {"pulses": 50_000}),
}


@pytest.mark.parametrize(("cycle", "options"), TYPES.values(), ids=TYPES)
@pytest.mark.parametrize("seed", range(3))
def test_the_levels_are_found(cycle, options, seed):
    found = measure_signature(train(np.random.default_rng(seed), cycle, **options))
    assert found.has_levels
    np.testing.assert_allclose(found.levels.centre_us, np.unique(cycle), atol=0.07)


def test_exactly_the_spoilt_intervals_are_removed():
    rng = np.random.default_rng(0)
    emitted = train(rng, FLEET_LEVELS, missing=0, spurious=0)
    toa_us = np.sort(np.r_[emitted[rng.random(1000) > 0.05], rng.uniform(0, emitted[-1], 20)])
    number = np.where(np.isin(toa_us, emitted), np.searchsorted(emitted, toa_us), -9)
    intact = np.diff(number) == 1
    kept = label_intervals(toa_us)[0] >= 0
    assert not (kept & ~intact).any()
    assert (intact & ~kept).sum() <= 5


def test_lambda_is_the_first_merge_of_two_levels_in_scipys_tree():
    toa_us = train(np.random.default_rng(1), FLEET_LEVELS)
    found = measure_signature(toa_us)
    tree = linkage(np.diff(toa_us)[label_intervals(toa_us)[0] >= 0, None], "single")
    assert found.safe_area_us == pytest.approx(tree[-34:-32, 2])
    assert found.lambda_us.value == pytest.approx(automatic_cut(tree).area.lambda_)
    assert found.lambda_us.value == pytest.approx(20 - 2 * 0.08, abs=0.01)


@pytest.mark.parametrize(
    ("noise", "most_error"), [({"bound": 0.08}, 0.005), ({"bound": 0, "sigma": 0.046}, 0.01)]
)
def test_the_stated_errors_are_the_real_ones(noise, most_error):
    rng = np.random.default_rng(2)
    found = [measure_signature(train(rng, FLEET_LEVELS, **noise)).levels for _ in range(20)]
    errors = np.array([levels.centre_us for levels in found]) - FLEET_LEVELS
    assert errors.std() < most_error
    # For uniform noise they allow for soft edges, and so err a little on the large side.
    assert 0.8 < (errors / [levels.centre_error_us for levels in found]).std() < 1.1
    assert np.mean([levels.width_us for levels in found]) == pytest.approx(0.046, rel=0.04)


def test_a_jittered_train_has_a_band_and_no_levels():
    found = measure_signature(train(np.random.default_rng(3), [1000], sigma=100))
    assert (found.level_count, found.lambda_us) == (0, None)
    assert found.levels.centre_us[0] == pytest.approx(1000, rel=0.02)
    assert found.levels.width_us[0] == pytest.approx(100, rel=0.2)


def test_spurious_pulses_and_wild_values_do_not_move_the_means():
    rng = np.random.default_rng(4)
    emitted = train(rng, FLEET_LEVELS, spurious=0)
    toa_us = np.sort(np.r_[emitted, rng.uniform(0, emitted[-1], 200)])
    rf_mhz = np.where(np.isin(toa_us, emitted), rng.normal(3000, 0.5, len(toa_us)), 3900)
    rf_mhz[::100] = 0
    assert measure_signature(toa_us, rf_mhz).rf_mhz.value == pytest.approx(3000, abs=0.06)


def test_a_pause_and_a_repeated_time_change_nothing():
    rng = np.random.default_rng(5)
    toa_us = train(rng, copy_of(rng))
    paused = np.r_[toa_us[:300], toa_us[299:500], toa_us[500:] + 1.2e8]
    before, after = (measure_signature(times).levels.centre_us for times in (toa_us, paused))
    np.testing.assert_allclose(after, before, atol=0.005)


@pytest.mark.parametrize(
    ("toa_us", "message"),
    [(np.arange(20.0), "at least 32"), (np.zeros(99), "has 0"), (1e200 * np.arange(99), "units")],
)
def test_what_cannot_carry_a_signature_is_refused(toa_us, message):
    with pytest.raises(InputError, match=message):
        measure_signature(toa_us)


@given(
    st.lists(st.floats(1, 5000), min_size=1, max_size=12),
    st.sampled_from([0, 1e-4, 1e-2, 0.3]),
    st.integers(70, 600),
    st.sampled_from([0, 0.3]),
    st.sampled_from([0, 0.001, 0.25]),
)
def test_any_train_has_a_storable_signature_that_matches_itself(cycle, noise, pulses, rate, tick):
    rng, bound = np.random.default_rng(0), noise * min(cycle)
    options = {"bound": bound, "pulses": pulses, "missing": rate, "spurious": rate, "tick": tick}
    found = [measure_signature(train(rng, cycle, **options)) for _ in range(4)]
    assert Signature.parse(found[0].plain(), "stored") == found[0]
    ranked = KnownEmitters({"itself": found[:1], "others": found[1:]}).rank(found[0])
    assert {match.name: match.distance for match in ranked}["itself"] < 1e-3
