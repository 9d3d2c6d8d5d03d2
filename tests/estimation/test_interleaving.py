import numpy as np
import pytest

import prisim
from prisim.estimation.interleaving import find_interleaved
from prisim.pulses.sequences import Sequences
from tests.handmade import observed


def mixed(periods_us, missing):
    rng = np.random.default_rng(0)
    toa_us = np.concatenate([np.arange(rng.random() * each, 4e5, each) for each in periods_us])
    return observed(np.diff(np.sort(toa_us + rng.normal(0, 0.1, len(toa_us)))), rng, missing, 0)


@pytest.mark.parametrize("missing", [0, 0.05])
def test_trains_with_round_pris_are_no_stagger(missing):
    mixes = [(800, 900), (1000, 1500), (300, 700), (400, 600, 1000), (500, 1000, 1300)]
    answers = prisim.classify([mixed(periods_us, missing) for periods_us in mixes])
    assert answers["modulation"].to_list() == ["unknown"] * len(mixes)


def test_only_the_rows_asked_for_are_searched():
    rows = Sequences.of([mixed((800, 900), 0), np.full(300, 500), mixed((300, 700), 0)])
    assert find_interleaved(*rows, np.array([1, 2])).tolist() == [False, True]


@pytest.mark.parametrize("pri_us", [[500.0] * 5, [0.0] * 300, [0.0] * 299 + [1], [1, 0, 0] * 100])
def test_too_few_or_simultaneous_pulses_are_no_mix(pri_us):
    assert not find_interleaved(*Sequences.of([np.array(pri_us)]), np.arange(1)).any()


@pytest.mark.parametrize("missing", [0, 0.1, 0.25])
def test_staggers_with_round_levels_are_one_train(missing):
    rng = np.random.default_rng(1)
    patterns = [[100, 200, 300], [400, 600, 1000], [200, 100, 100, 200], [500]]
    patterns += [50 * rng.integers(2, 21, rng.integers(2, 7)) for _ in range(200)]
    rows = Sequences.of([observed(np.resize(each, 500), rng, missing, 0) for each in patterns])
    assert not find_interleaved(*rows, np.arange(len(patterns))).any()
