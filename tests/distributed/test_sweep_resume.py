"""A sweep resumes to the same models wherever it was killed."""

from concurrent.futures import wait
from dataclasses import replace
from unittest import mock

import pytest

from prisim.classifiers.baselines.tnn import Tnn
from prisim.classifiers.model import CARD, WEIGHTS, copy_model, weights_checksum
from prisim.distributed.placement import training_placement
from prisim.distributed.sweep import sweep_on_ray
from prisim.distributed.train import in_background
from prisim.errors import InputError
from prisim.runs.resources import Resources
from prisim.storage.location import Location
from prisim.training.checkpoint import CHECKPOINT, PROGRESS, TrainingState, epochs_so_far
from prisim.training.referee import Referee
from prisim.training.task import TrainingTask, train

pytestmark = pytest.mark.usefixtures("ray_session")

EPOCHS = 4
DEADLINE_S = 180
NETWORK = Tnn(length=64, epochs=EPOCHS, mixed_precision=False)


@pytest.fixture(scope="module")
def unbroken(sets, tmp_path_factory):
    """A finished training, with a copy of its files after each epoch in a folder of that number."""
    task = TrainingTask(NETWORK, *sets, Location.of(tmp_path_factory.mktemp("unbroken")))
    save = TrainingState.save
    with mock.patch.object(
        TrainingState, "save", lambda state, folder: save(state, folder / str(len(state.history)))
    ):
        train(task)
    return task


def leave_trial(unbroken, folder, allowed, checkpoint=None, progress=None, model=False):
    """Set up a killed trial, whose two files are those of the given epochs."""
    for name, epoch in ((CHECKPOINT, checkpoint), (PROGRESS, progress)):
        if epoch:
            (folder / name).write((unbroken.folder / str(epoch) / name).read())
    if model:
        copy_model(unbroken.folder, folder)
    Referee(folder).allow(allowed)
    return replace(unbroken, folder=folder)


def sweep_by_deadline(tasks, scratch):
    placement = training_placement(Resources(train_workers=1, cpus_per_worker=1))
    outcome = in_background(lambda: sweep_on_ray(tasks, None, placement, scratch))
    if not wait([outcome], DEADLINE_S).done:
        waiting = [task.folder.name for task in tasks if not task.finished]
        # Stopping the trials frees Ray's CPUs for later tests.
        for task in tasks:
            Referee(task.folder).end("stopped")
        wait([outcome], DEADLINE_S)
        pytest.fail(f"These trials hang: {waiting}")
    outcome.result()


def accuracies(folder):
    return [epoch.validation_accuracy for epoch in epochs_so_far(folder)]


def test_trials_resume_whatever_their_checkpoint_and_progress_say(unbroken, tmp_path):
    scratch = Location.of(tmp_path)
    states = {
        "in the first epoch": {"allowed": 1, "checkpoint": 1},
        "in a later epoch": {"allowed": 2, "checkpoint": 2, "progress": 1},
        "in the last epoch": {"allowed": 4, "checkpoint": 4, "progress": 3},
        "before discarding": {"allowed": 4, "checkpoint": 4, "progress": 3, "model": True},
        "while discarding": {"allowed": 4, "progress": 3, "model": True},
        "older checkpoint": {"allowed": 3, "checkpoint": 1, "progress": 3},
        "checkpoint deleted": {"allowed": 3, "progress": 3},
        "last checkpoint deleted": {"allowed": 4, "progress": 4},
        "progress deleted": {"allowed": 3, "checkpoint": 3},
    }
    tasks = [leave_trial(unbroken, scratch / name, **state) for name, state in states.items()]
    stopped = leave_trial(unbroken, scratch / "stopped, checkpoint deleted", 2, progress=2)
    Referee(stopped.folder).end("stopped")

    sweep_by_deadline([*tasks, stopped], scratch)

    for task in tasks:
        assert accuracies(task.folder) == accuracies(unbroken.folder), task.folder.name
        assert weights_checksum(task.folder) == weights_checksum(unbroken.folder), task.folder.name
        assert task.folder.names() == [CARD, "verdict.json", WEIGHTS]
    assert accuracies(stopped.folder) == accuracies(unbroken.folder)[:2]


def test_a_damaged_checkpoint_is_named(unbroken, tmp_path):
    task = leave_trial(unbroken, Location.of(tmp_path / "trial"), EPOCHS, progress=EPOCHS)
    (task.folder / CHECKPOINT).write(b"damaged")
    with pytest.raises(InputError, match=f"{CHECKPOINT} is damaged"):
        sweep_by_deadline([task], Location.of(tmp_path))
