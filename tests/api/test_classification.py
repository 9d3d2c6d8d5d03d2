from pathlib import Path

import numpy as np
import pytest

import prisim
from prisim.classifiers.baselines.tnn import Tnn
from prisim.classifiers.model import read_card
from prisim.runs.model_lookup import SHIPPED
from prisim.storage.location import Location
from prisim.training.task import TrainingTask, train
from prisim.workflows.catalogue import read_job
from tests.handmade import observed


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


def test_flawless_recordings_do_as_well_as_the_noisy_ones_that_were_learnt(sets, tmp_path):
    train(TrainingTask(Tnn(length=256, epochs=8), *sets, Location.of(tmp_path)))
    flawless = {"missing_rate": 0, "spurious_rate": 0}
    scenario = {"name": "paper", "length": 256, "impairments": flawless}
    rows = prisim.simulate(scenario, per_class=100, seed=1).to_pydict()
    answers = prisim.classify(rows["pri_us"], tmp_path)
    accuracy = np.mean(answers["modulation"].to_numpy() == rows["modulation"])
    assert accuracy > read_card(Location.of(tmp_path)).best.validation_accuracy - 0.05


TEXTBOOK = {
    "CST": lambda n, rng: np.full(n, 333.0),
    "JIT": lambda n, rng: rng.integers(90, 111, n) * 5.0,
    "STG": lambda n, rng: np.resize([410.0, 530, 470, 590, 440], n),
    "DS": lambda n, rng: np.resize(np.repeat([300.0, 520, 410], n // 7), n),
    "SLU": lambda n, rng: np.resize(np.linspace(200, 700, n // 4), n),
    "SLD": lambda n, rng: np.resize(np.geomspace(700, 400, n // 3), n),
    "WOB": lambda n, rng: 500 + 100 * np.sin(np.arange(n) * 25 / n),
    "unknown": lambda n, rng: rng.exponential(100, n),
}


@pytest.mark.parametrize("length", [100, 1000, 50_000])
@pytest.mark.parametrize("rate", [0, 0.1])
def test_the_shipped_model_knows_textbook_trains_of_any_length_and_scale(length, rate):
    rng = np.random.default_rng(length)
    rows = [observed(make(length, rng), rng, rate, rate) for make in TEXTBOOK.values()]
    for scale in (1e-3, 1, 1e3):
        answers = prisim.classify([row * scale for row in rows])
        assert answers["modulation"].to_list() == list(TEXTBOOK)


def test_the_shipped_model_is_small_and_came_from_its_job():
    job = read_job(Path(__file__).parents[2] / "jobs/prinet.yaml")
    card = read_card(SHIPPED)
    assert (card.classifier, card.trained_on) == (job.models[0], job.data.for_training()[0].plain())
    assert sum(file.stat().st_size for file in Path(SHIPPED.path).iterdir()) < 2e6


@pytest.mark.parametrize(
    ("scenario", "least"), [("paper", 0.995), ("field", 0.98), ("unknown", 0.95)]
)
def test_the_shipped_model_is_right_on_fresh_sequences(scenario, least):
    rows = prisim.simulate(scenario, per_class=300, seed=31, split="test")
    answers = prisim.classify(rows["pri_us"].to_numpy())
    assert np.mean(answers["modulation"].to_numpy() == rows["modulation"].to_numpy()) > least
