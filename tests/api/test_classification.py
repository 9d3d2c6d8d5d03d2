import json

import numpy as np
import pytest

import prisim
from prisim.classifiers.model import read_card
from prisim.classifiers.tnn import Tnn
from prisim.classifiers.training import TrainingTask, train
from prisim.data.storage import Location


@pytest.fixture(scope="module")
def clean():
    """Long recordings that no simulator of ours made."""
    rng = np.random.default_rng(0)
    ramp = np.tile(np.linspace(500, 2000, 100), 7)
    patterns = {"SLU": ramp, "SLD": ramp[::-1], "JIT": rng.normal(900, 100, 700)}
    return {name: pri_us + rng.uniform(-1, 1, 700) for name, pri_us in patterns.items()}


def test_arrays_and_ragged_lists_are_classified(small_model, clean):
    square = prisim.classify(np.array(list(clean.values())), small_model)
    ragged = prisim.classify(
        [row[: 256 + 99 * n].tolist() for n, row in enumerate(clean.values())], small_model
    )
    assert square["modulation"].to_list() == ragged["modulation"].to_list() == list(clean)
    assert ragged["intervals"].to_list() == [256, 355, 454]
    assert square["confidence"][0] == square["p_SLU"][0]
    assert prisim.classify([], small_model).columns == square.columns


def test_a_pause_between_sweeps_changes_nothing(small_model, clean):
    paused = np.insert(clean["SLU"], 300, 120e6)
    first, second = prisim.classify([clean["SLU"], paused], small_model).rows()
    assert first == pytest.approx(second)


@pytest.mark.parametrize(
    ("sequences", "message"),
    [
        (np.ones(300), r"as \[pri_us\]"),
        ([np.ones(300), np.ones(20)], "Sequence 1 has 20 intervals, too few"),
        ([[1] * 7 + [np.nan] * 300], "interval 7 is nan"),
        ([[-1] * 300], "interval 0 is -1"),
        ([["a"] * 300], "other than numbers"),
        ([np.zeros(300)], "same time"),
        ("pulses.csv", "2-D array"),
    ],
)
def test_bad_sequences_are_refused(small_model, sequences, message):
    with pytest.raises(ValueError, match=message):
        prisim.classify(sequences, small_model)


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ValueError, match="neither a run nor a model"):
        prisim.classify([np.ones(300)], tmp_path)


def test_the_command_gives_the_functions_answer(cli, small_model, clean, tmp_path):
    lines = [f"{name},{toa:.4f}" for name, row in clean.items() for toa in np.cumsum([0, *row])]
    (tmp_path / "pulses.csv").write_text("\n".join(["sequence_id,toa_us", *lines]))
    printed = json.loads(cli("classify", "pulses.csv", "--model", small_model, "--json").stdout)
    expected = prisim.classify(list(clean.values()), small_model).to_dicts()
    assert [row.pop("sequence") for row in printed] == list(clean)
    assert printed == [pytest.approx(row, abs=0.01) for row in expected]


def test_flawless_recordings_do_as_well_as_the_noisy_ones_that_were_learnt(sets, tmp_path):
    train(TrainingTask(Tnn(length=256, epochs=8), *sets, Location.of(tmp_path)))
    flawless = {"missing_rate": 0, "spurious_rate": 0}
    scenario = {"name": "paper", "length": 256, "impairments": flawless}
    rows = prisim.simulate(scenario, per_class=100, seed=1).to_pydict()
    answers = prisim.classify(rows["pri_us"], tmp_path)
    accuracy = np.mean(answers["modulation"].to_numpy() == rows["modulation"])
    assert accuracy > read_card(Location.of(tmp_path)).best.validation_accuracy - 0.05
