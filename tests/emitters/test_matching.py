import math

import numpy as np
import pytest

from prisim.emitters.identification.matching import THRESHOLD, KnownEmitters
from prisim.emitters.identification.signature import measure_signature
from tests.emitters.trains import FLEET_LEVELS, copy_of, train


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def record(rng, cycle, count, rf_mhz=None, rf_drift=0.5, **options):
    trains = [train(rng, cycle, **options) for _ in range(count)]
    return [
        measure_signature(t, rf_mhz and rng.normal(rng.normal(rf_mhz, rf_drift), 0.5, len(t)))
        for t in trains
    ]


def answers(known, signatures):
    best = [known.rank(signature)[0] for signature in signatures]
    return [match.name if match.distance <= THRESHOLD else None for match in best]


@pytest.mark.parametrize("enrolled", [1, 2, 30])
@pytest.mark.parametrize("noise", [{"bound": 0.04}, {"bound": 0, "sigma": 0.008}])
def test_one_enrolled_copy_is_told_from_others_with_the_same_noise(rng, enrolled, noise):
    own = copy_of(rng)
    known = KnownEmitters({"own": record(rng, own, enrolled, **noise)})
    assert answers(known, record(rng, own, 15, **noise)) == ["own"] * 15
    strangers = [record(rng, copy_of(rng), 1, **noise)[0] for _ in range(15)]
    assert answers(known, strangers).count(None) >= 14


def test_a_library_of_several_types(rng):
    types = {
        "fleet": (FLEET_LEVELS, {}),
        "constant": ([1000], {}),
        "jittered": ([1000], {"sigma": 80}),
        "more jittered": ([1000], {"sigma": 250}),
        "two levels": ([1000, 1100], {}),
        "three levels": ([1000, 1100, 1300], {}),
        "dwell": (np.repeat([400, 520, 450], 50), {}),
    }
    known = KnownEmitters({name: record(rng, c, 3, **o) for name, (c, o) in types.items()})
    for name, (cycle, options) in types.items():
        assert answers(known, record(rng, cycle, 3, **options)) == [name] * 3
    strangers = [([1000, 1100, 1200], {}), ([1000.5], {}), ([1200], {"sigma": 80})]
    assert answers(known, [record(rng, c, 1, **o)[0] for c, o in strangers]) == [None] * 3
    assert known.rank(record(rng, [77, 88], 1)[0])[0].distance == math.inf


def test_a_level_may_be_missed_on_either_side(rng):
    own, other = copy_of(rng), copy_of(rng)
    partial = [record(rng, np.delete(own, level), 1)[0] for level in range(5)]
    known = KnownEmitters({"own": partial, "other": record(rng, other, 5)})
    assert len(known.modes["own"]) == 1
    tested = [*record(rng, own, 1), *record(rng, other[3:], 1), *record(rng, copy_of(rng)[3:], 1)]
    assert answers(known, tested) == ["own", "other", None]


def test_an_emitter_may_have_several_modes(rng):
    known = KnownEmitters({"own": record(rng, [800], 2) + record(rng, [300, 410, 350], 2)})
    tested = [record(rng, cycle, 1)[0] for cycle in ([800], [300, 410, 350], [300])]
    assert answers(known, tested) == ["own", "own", None]


def test_rf_counts_only_where_both_sides_have_it(rng):
    known = KnownEmitters({"own": record(rng, [800], 1, rf_mhz=3000)})
    tested = [record(rng, [800], 1, rf_mhz=rf_mhz)[0] for rf_mhz in (3000, None, 3050)]
    assert answers(known, tested) == ["own", "own", None]


def test_a_large_drift_is_learnt(rng):
    drifting = {"rf_mhz": 9400, "rf_drift": 40}
    known = KnownEmitters({"own": record(rng, [800], 10, **drifting)})
    assert answers(known, record(rng, [800], 10, **drifting)) == ["own"] * 10


def test_a_longer_or_shorter_recording_still_matches(rng):
    own = copy_of(rng)
    known = KnownEmitters({"own": record(rng, own, 20)})
    tested = [record(rng, own, 1, pulses=pulses)[0] for pulses in (300, 3000, 20_000)]
    assert answers(known, tested) == ["own"] * 3


def test_distances_depend_on_neither_order_nor_other_emitters(rng):
    *own, tested = record(rng, copy_of(rng), 6)
    [alone] = KnownEmitters({"own": own}).rank(tested)
    together = KnownEmitters({"other": record(rng, copy_of(rng), 2), "own": own[::-1]})
    assert together.rank(tested)[0] == alone
