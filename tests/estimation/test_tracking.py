"""The tracker, on trains whose genuine pulses are known."""

import numba
import numpy as np
import pytest

from prisim.estimation.tracking import Trellis, follow_returns, follow_train


@numba.njit
def _follow_returns(toa_us, period_us, min_share, trellis):
    return follow_returns(toa_us, period_us, 3.0, min_share, trellis)[0]


def anchored(toa_us, period_us, min_share, trellis):
    """The arrival times on the track, after its anchor."""
    count = _follow_returns(toa_us, period_us, min_share, trellis)
    return toa_us[trellis.links[1, :count][::-1]]


def test_a_free_track_skips_spurious_pulses_and_counts_lost_ones():
    genuine_us = np.delete(np.cumsum(np.resize([400.0, 700, 500], 60)), [10, 30, 31])
    toa_us = np.sort(np.r_[genuine_us, 1234, 9000, 9050])
    track = follow_train(toa_us, np.array([400.0, 700, 500]), 0.5, in_turn=True)
    assert toa_us[track.last].tolist() == genuine_us[1:].tolist()
    assert (track.steps.sum(), len(track.breaks)) == (59, 0)


def test_an_anchored_track_keeps_to_its_own_train_and_refines_the_period():
    own_us = np.delete(np.arange(50) * 800.0, [5, 20, 21])
    toa_us = np.sort(np.r_[own_us, np.arange(50) * 800 + 10, np.arange(44) * 900 + 333])
    trellis = Trellis.allocate(len(toa_us))
    assert anchored(toa_us, 801.0, 0.85, trellis).tolist() == own_us[1:].tolist()
    assert trellis.levels_us[0] == pytest.approx(800, abs=0.05)


def test_an_anchored_track_is_not_led_off_by_strays_in_its_gate():
    own_us = np.delete(np.arange(30) * 800.0, 10)
    toa_us = np.sort(np.r_[own_us, 8002.9, 8799.0])
    found_us = anchored(toa_us, 800.0, 0.85, Trellis.allocate(len(toa_us)))
    assert set(own_us[1:]) <= set(found_us)
    assert 8799.0 not in found_us


def test_a_track_that_is_given_up_leaves_the_trellis_ready_for_the_next():
    toa_us = np.arange(100) * 800.0
    trellis = Trellis.allocate(len(toa_us))
    assert len(anchored(toa_us, 400.0, 0.85, trellis)) < 5
    assert np.isneginf(trellis.scores).all()
    assert len(anchored(toa_us, 800.0, 0.85, trellis)) == 99
