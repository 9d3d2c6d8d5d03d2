"""The documented extensions, in this process. tests/integration submits them to a cluster."""

import json
import sys

import numpy as np
import polars as pl
import pytest

import prisim
from prisim.classifiers.model import Model
from prisim.errors import InputError
from prisim.storage.location import Location
from prisim.training.task import TrainingTask, train
from prisim.workflows.catalogue import parse_job
from tests.documented import write_extensions


@pytest.fixture
def spec(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield write_extensions(tmp_path)
    for name in ("my_network", "my_estimator", "my_modulation"):
        sys.modules.pop(name, None)


def test_a_users_modulation_is_simulated_like_ours(spec):
    clean = {"perturbation_us": 0, "missing_rate": 0, "spurious_rate": 0}
    scenario = spec["data"]["scenario"] | {"impairments": clean}
    rows = pl.DataFrame(prisim.simulate(scenario, per_class=20, seed=0))
    assert rows.equals(pl.DataFrame(prisim.simulate(scenario, per_class=20, seed=0)))
    triangles = rows.filter(modulation="TRI").to_dicts()
    assert len(triangles) == 20
    for row in triangles:
        steps = np.abs(np.diff(row["pri_us"]))
        np.testing.assert_allclose(
            steps, 2 * (row["max_pri_us"] - row["min_pri_us"]) / row["period_pulses"], rtol=1e-3
        )


@pytest.mark.parametrize("index", [0, 1])
def test_a_users_classifier_trains_and_opens_again(spec, sets, tmp_path, index):
    spec["classifiers"][0] |= {"length": 256, "epochs": 3}
    classifier = parse_job(spec, "mine.yaml").classifiers[index]
    train(TrainingTask(classifier, *sets, Location.of(tmp_path / "model")))
    rows = prisim.load(sets[1].folder.path).collect()
    answers = prisim.classify(rows["pri_us"].to_list(), tmp_path / "model")
    best = Model.open(Location.of(tmp_path / "model")).card.best
    assert (answers["modulation"] == rows["modulation"]).mean() == pytest.approx(
        best.validation_accuracy, abs=0.02
    )
    assert best.validation_accuracy > 0.3


def test_a_users_arguments_can_be_swept(spec):
    for given, field in zip(spec["classifiers"], ("width", "trees"), strict=True):
        search = {"space": {f"arguments.{field}": [4, 8]}}
        job = parse_job({"kind": "sweep", "classifier": given, "search": search}, "test")
        assert [trial.arguments for trial in job.search.classifiers(job.classifier)] == [
            {field: 4},
            {field: 8},
        ]


@pytest.mark.parametrize("module", ["my_network", "my_modulation"])
def test_edited_code_makes_another_run(spec, tmp_path, module):
    before = parse_job(spec, "mine.yaml").folder(None)
    with (tmp_path / f"{module}.py").open("a") as file:
        file.write("# edited\n")
    assert parse_job(spec, "mine.yaml").folder(None) != before


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        ("my_netwrk:SmallNet", "Cannot import my_netwrk:SmallNet"),
        ("my_modulation:triangle", "must be a torch.nn.Module class"),
        (
            {"name": "my_network:SmallNet", "arguments": {"depth": 3}},
            "unexpected keyword argument 'depth'",
        ),
    ],
)
def test_wrong_code_is_refused_by_name(spec, classifier, message):
    with pytest.raises(InputError, match=message):
        parse_job(spec | {"classifiers": [classifier]}, "mine.yaml")


def test_a_models_file_cannot_name_just_any_function(small_model, tmp_path):
    card = json.loads((small_model / "model.json").read_text())
    card["classifier"] = {"name": "os:mkdir", "arguments": {"path": str(tmp_path / "made")}}
    (tmp_path / "model.json").write_text(json.dumps(card))
    with pytest.raises(InputError, match="must be a torch"):
        prisim.classify([np.ones(300)], tmp_path)
    assert not (tmp_path / "made").exists()
