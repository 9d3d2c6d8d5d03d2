"""prinet's features, against slow and obvious versions."""

import numpy as np
import pytest
from hypothesis import given, strategies as st

from prisim.classifiers.prinet import interval_evidence as intervals
from prisim.classifiers.prinet.features import DETAIL, ENDS, FRAMES
from prisim.classifiers.prinet.network import Prinet
from prisim.pulses.sequences import Sequences


def features(*rows):
    return Prinet().features(Sequences.of(rows))


def detail(row, channel):
    return features(row)[0, : ENDS[0]].reshape(DETAIL)[:, channel] / 127


def magnitude(octaves):
    return np.log2(1 + abs(octaves) / 5e-4) / 12


def test_steps_and_recurrences_are_those_of_the_logarithms():
    row = np.random.default_rng(0).uniform(100, 200, 400)
    octaves = np.log2(row)
    steps = np.diff(octaves)[:256]
    clear = abs(steps) > 0.02
    expected = np.sign(steps) * magnitude(steps)
    np.testing.assert_allclose(detail(row, intervals.STEP)[clear], expected[clear], atol=0.01)
    nearest = np.array(
        [
            min(
                abs(octaves[i] - octaves[j])
                for j in range(max(0, i - 16), i + 17)
                if abs(i - j) > 1
            )
            for i in range(256)
        ]
    )
    expected = 1.6 * magnitude(nearest) - 0.8
    np.testing.assert_allclose(detail(row, intervals.RECURRENCE), expected, atol=0.02)


def test_split_and_merged_intervals_are_repaired():
    row = np.full(300, 100.0)
    row[[50, 51, 90, 120]] = 30, 70, 200, 300
    assert np.ptp(detail(row, intervals.REPAIRED_ZOOM)) < 0.25
    assert np.flatnonzero(detail(row, intervals.REPAIR)).tolist() == [50, 51, 90, 120]


def test_a_staggers_frame_survives_lost_pulses():
    rng = np.random.default_rng(0)
    toa_us = np.cumsum(np.resize([91.0, 117, 99, 83, 110], 1400))
    row = np.diff(toa_us[rng.random(1400) > 0.3])
    sharpest = features(row)[0, ENDS[1] : ENDS[2]].reshape(FRAMES)[:8, 0] / 127
    assert ((sharpest.max() + 1) / 2) ** 2 == pytest.approx(0.7, abs=0.05)


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=5), st.integers(0, 2**32))
def test_a_row_depends_on_its_own_sequence_alone(lengths, seed):
    rng = np.random.default_rng(seed)
    rows = [
        rng.exponential(10.0 ** rng.integers(-6, 9), n) * (rng.random(n) > 0.1) for n in lengths
    ]
    assert np.array_equal(features(*rows), np.concatenate([features(row) for row in rows]))
