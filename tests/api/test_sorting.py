import numpy as np
import polars as pl
import pytest
from hypothesis import given, strategies as st
from sklearn.metrics import v_measure_score

import prisim
from prisim.errors import InputError
from tests.handmade import Receiver, three_radars

HOPS = [9000, 9030, 9060, 9090, 9120]
MEASURED = ["rf_mhz", "pw_us", "aoa_deg"]


def assert_sorted(pulses, without=(), least=0.98):
    """Each emitter has a label of its own, on at least that share of its pulses."""
    labels, truth = prisim.sort_pulses(pulses.drop("emitter", *without)), pulses["emitter"]
    assert labels.max() == truth.max()
    usual = {}
    for emitter in truth.unique():
        own = labels[(truth == emitter).to_numpy()]
        usual[emitter] = np.bincount(own + 1).argmax() - 1
        assert np.mean(own == usual[emitter]) >= (0.85 if emitter < 0 else least), emitter
    assert len(set(usual.values())) == len(usual)
    assert usual.get(-1, -1) == -1


@pytest.mark.parametrize(
    ("changes", "least"),
    [
        ({}, 0.995),
        ({"rf_noise_mhz": 4, "pw_noise": 0.08, "aoa_noise_deg": 5}, 0.97),
        ({"rf_noise_mhz": 0.01, "pw_noise": 0.001, "aoa_noise_deg": 0.05}, 0.995),
        ({"rf_noise_mhz": 0, "pw_noise": 0, "aoa_noise_deg": 0}, 0.995),
        ({"stray_rate": 3, "duration_s": 0.3}, 0.95),
    ],
    ids=["usual", "noisy", "quiet", "exact", "mostly strays"],
)
def test_simulated_mixtures(changes, least):
    scenes = pl.DataFrame(prisim.simulate({"kind": "mixture"} | changes, scenes=3, seed=11))
    scores = [
        v_measure_score(scene["emitter"], prisim.sort_pulses(scene))
        for scene in scenes.partition_by("scene_id")
    ]
    assert np.mean(scores) >= least


@pytest.mark.parametrize(
    "without",
    [[], ["toa_us"], ["rf_mhz"], ["pw_us"], ["aoa_deg"], MEASURED[1:], MEASURED[:2], MEASURED[::2]],
    ids=str,
)
def test_whichever_columns_there_are(without):
    assert_sorted(three_radars().pulses(strays=60), without)


def test_times_alone_or_constant_columns_are_one_emitter():
    pulses = three_radars().pulses()
    assert not prisim.sort_pulses(pulses.select("toa_us")).any()
    assert not prisim.sort_pulses(pulses.select("toa_us", rf_mhz=9400, pw_us=0)).any()
    assert_sorted(pulses.with_columns(aoa_deg=0))


@pytest.mark.parametrize("turn", [360, 2 * np.pi, 4096])
def test_units_do_not_matter(turn):
    assert_sorted(
        three_radars()
        .pulses(strays=60)
        .select(
            "toa_us",
            "emitter",
            rf=pl.col("rf_mhz") * 1e6,
            pw=pl.col("pw_us") / 1e6,
            aoa=pl.col("aoa_deg") * turn / 360,
        )
    )


@pytest.mark.parametrize("steps", [(0.1, 0.001, 0.1), (1, 0.05, 1.4), (5, 0.1, 5), (5, 0.5, 20)])
def test_rounded_measurements(steps):
    rounded = [(pl.col(n) / step).round() * step for n, step in zip(MEASURED, steps, strict=True)]
    assert_sorted(three_radars().pulses(strays=60).with_columns(rounded))


def test_labels_follow_the_rows_and_count_from_the_busiest():
    pulses = three_radars().pulses(strays=60)
    labels, order = prisim.sort_pulses(pulses), np.random.default_rng(0).permutation(len(pulses))
    assert np.array_equal(prisim.sort_pulses(pulses[order].to_arrow()), labels[order])
    assert np.mean(labels == pulses["emitter"].to_numpy()) > 0.995


@pytest.mark.parametrize("pulses", [100, 30_000])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"aoa": 0},
        {"aoa": 180},
        {"rf": HOPS},
        {"rf": HOPS, "order": 1},
        {"rf": HOPS, "order": 16},
        {"rf": HOPS, "order": 1, "pri_us": [700, 1300, 900, 1100]},
        {"rf": HOPS, "noise": (0, 0, 0)},
        {"rf": np.arange(9000, 9640, 10)},
        {"rf": np.linspace(9000, 9400, 10_000)},
        {"rf": lambda t: 9400 + 30 * np.sin(20 * t)},
        {"aoa": lambda t: 120 + 150 * t**2},
        {"pw": 0.05, "noise": (0.5, 0.03, 1)},
    ],
    ids=lambda settings: " ".join(settings),
)
def test_one_emitter_is_not_split(settings, pulses):
    usual = {"pri_us": 1000, "rf": 9400, "pw": 2, "aoa": 30}
    recording = Receiver(duration_us=1000 * pulses).emitter(**usual | settings).pulses()
    assert_sorted(recording, least=0.95)
    assert_sorted(recording, without=["aoa_deg"], least=0.95)


def test_times_join_the_pulse_widths_of_one_emitter():
    assert_sorted(Receiver(duration_us=3e5).emitter(1000, 9400, [1, 4, 20], 30).pulses())


@pytest.mark.parametrize("order", ["random", 1, 50])
def test_with_rf_alone_times_show_the_hops(order):
    hopper = Receiver().emitter([900, 1100], HOPS, 2, 0, order=order)
    assert_sorted(hopper.pulses(), without=MEASURED[1:])


@pytest.mark.parametrize("without", [[], MEASURED[1:]], ids=str)
@pytest.mark.parametrize("pris_us", [(1000, 1373), (1000, 1500), (200, 9001)])
def test_times_part_radars_of_one_width_on_one_bearing(pris_us, without):
    receiver = Receiver().emitter(pris_us[0], 9000, 2, 30).emitter(pris_us[1], 9030, 2, 30)
    assert_sorted(receiver.pulses(), without)


def test_two_hoppers_of_one_width_on_one_bearing():
    receiver = Receiver().emitter(410, HOPS, 2, 30).emitter(731, np.add(HOPS, 15), 2, 30)
    assert_sorted(receiver.pulses())


@pytest.mark.parametrize("other", [(9402.5, 2, 30), (9400, 2.05, 30), (9400, 2, 35)], ids=str)
def test_neighbours_five_noise_widths_apart(other):
    assert_sorted(Receiver().emitter(700, 9400, 2, 30).emitter(1103, *other).pulses(), least=0.97)


def test_a_faint_emitter_among_many_pulses_and_strays():
    receiver = Receiver().emitter(2, 9400, 0.5, 30).emitter(40_000, 9420, 0.8, 50)
    assert_sorted(receiver.pulses(strays=20_000), least=0.9)


def test_each_emitter_may_have_its_own_noise():
    receiver = Receiver()
    for number, scale in enumerate([0.02, 0.02, 1, 1, 10]):
        noise = np.multiply(scale, receiver.noise).tolist()
        receiver.emitter(500 + 111 * number, 9000 + 8 * scale * number, 2 + scale, 0, noise=noise)
    assert_sorted(receiver.pulses(strays=100))


def test_a_hundred_pulses():
    assert_sorted(three_radars(duration_us=30_000).pulses(), least=0.9)


def test_noise_alone_has_no_emitter():
    assert set(prisim.sort_pulses(Receiver().pulses(strays=5000))) == {-1}


VALUES = st.one_of(st.integers(0, 3).map(float), st.floats(-1e30, 1e30))


@given(st.lists(st.tuples(VALUES, VALUES, VALUES, VALUES), max_size=12), st.integers(1, 30))
def test_any_finite_numbers_get_consecutive_labels(rows, copies):
    pulses = pl.DataFrame(np.reshape(rows * copies, (-1, 4)), ["toa_us", *MEASURED], orient="row")
    labels = prisim.sort_pulses(pulses)
    assert len(labels) == len(pulses)
    assert set(labels) - {-1} == set(range(labels.max(initial=-1) + 1))


@pytest.mark.parametrize(
    ("pulses", "message"),
    [
        ({"rf_mhz": [1.0, np.nan]}, "row 1 .*rf_mhz"),
        ({"toa_us": [None, 1.0]}, "row 0 .*toa_us"),
        ({"pw_us": ["1", "wide"]}, "row 1 .*pw_us.*wide"),
        ({"x": [1, 2], "y": [3, 4]}, "no column of arrival times"),
        ("absent.csv", "Cannot read"),
        (7, "must be a path or a frame"),
    ],
)
def test_bad_pulses_are_refused_by_name(pulses, message):
    with pytest.raises(InputError, match=message):
        prisim.sort_pulses(pulses)
