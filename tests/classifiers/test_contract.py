"""What every classifier in the catalogue must do."""

import numpy as np
import pytest

from prisim.classifiers.catalogue import CLASSIFIERS
from prisim.classifiers.model import WEIGHTS, Model, copy_model
from prisim.classifiers.prediction import predict
from prisim.errors import InputError
from prisim.evaluation.classes import class_of
from prisim.pulses.sequences import Sequences
from prisim.storage.location import Location
from prisim.training.task import TrainingTask, train

QUICK = {"epochs": 3, "length": 256, "learning_rate": 0.005, "batch_size": 32}


@pytest.fixture(scope="module", params=CLASSIFIERS)
def folder(request, sets, tmp_path_factory):
    kind = CLASSIFIERS[request.param]
    classifier = kind(**{key: value for key, value in QUICK.items() if key in kind.model_fields})
    folder = Location.of(tmp_path_factory.mktemp(request.param))
    train(TrainingTask(classifier, *sets, folder))
    return folder


@pytest.fixture(scope="module")
def table(sets):
    return sets[1].read(sets[1].shards[0])


def test_the_stored_model_is_the_one_that_was_validated_and_beats_chance(folder, table):
    model = Model.open(folder)
    answers = predict(model, "key", "validation", table).to_pydict()
    truth = [class_of(model.card.classes)[name] for name in answers["modulation"]]
    accuracy = np.mean(np.array(truth) == answers["predicted"])
    assert accuracy == pytest.approx(model.card.best.validation_accuracy, abs=0.005)
    assert accuracy > 1 / len(model.card.classes) + 0.25


def test_a_sequence_is_judged_alone_and_at_any_scale(folder, table):
    model = Model.open(folder)
    rows = [np.array(row) for row in table["pri_us"].to_pylist()[:30]]
    together = model.probabilities(Sequences.of(rows))
    alone = np.concatenate([model.probabilities(Sequences.of([1024 * row])) for row in rows])
    np.testing.assert_allclose(together.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(together, alone, atol=0.03)


def test_odd_sequences_give_finite_probabilities(folder):
    rows = [np.full(16, 7.0), np.zeros(300), np.tile([0, 5.0], 2000), np.geomspace(1e-3, 1e9, 99)]
    assert np.isfinite(Model.open(folder).probabilities(Sequences.of(rows))).all()


def test_a_model_is_two_plain_files_and_damage_is_caught(folder, tmp_path):
    assert folder.names() == ["model.json", WEIGHTS]
    copy_model(folder, Location.of(tmp_path))
    (tmp_path / WEIGHTS).write_bytes((tmp_path / WEIGHTS).read_bytes()[:-1] + b"\x55")
    with pytest.raises(InputError, match="damaged"):
        Model.open(Location.of(tmp_path))
