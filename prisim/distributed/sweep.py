"""Trials of the one training loop, scheduled by Ray Tune."""

import uuid
from collections.abc import Sequence
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import ray
from ray import tune

from prisim.distributed.isolation import environment
from prisim.distributed.placement import Placement, concurrent_trials
from prisim.distributed.train import in_background, train_in_worker, train_on_group
from prisim.distributed.worker import prepare_worker
from prisim.errors import InputError, JobError
from prisim.progress import progress
from prisim.storage.location import Location, StorageError
from prisim.training.checkpoint import epochs_so_far, reconcile_progress
from prisim.training.loop import Diverged
from prisim.training.referee import POLL_S, Referee
from prisim.training.replica import Replica
from prisim.training.search import Asha
from prisim.training.task import TrainingTask

MAX_TRIAL_FAILURES = 3


class Trial(tune.Trainable):
    """Trains in the background, and hands the scheduler one epoch at each step.

    Epochs that are already stored are handed over at once. So a resumed sweep repeats no
    training, and still shows the scheduler every earlier result.
    """

    def setup(  # type: ignore[override]
        self, config: dict[str, Any], tasks: Sequence[TrainingTask], placement: Placement
    ) -> None:
        self._tasks, self._placement = tasks, placement
        self._begin(config["trial"])

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.cleanup()
        self._begin(new_config["trial"])
        return True

    def _begin(self, index: int) -> None:
        self._referee = Referee(self._tasks[index].folder)
        self._task = replace(self._tasks[index], go_on=self._referee.go_on)
        self._reported = 0
        self._failed = False
        self._training = in_background(self._train)

    def _train(self) -> None:
        if self._referee.settled:
            return
        try:
            if self._placement.workers == 1:
                # No group to start, which would take longer than many a trial.
                train_in_worker([self._task], Replica(device=prepare_worker(self._placement)))
            else:
                train_on_group([self._task], lambda: self._placement, self._task.folder)
        except Diverged:
            self._referee.end("diverged")

    def step(self) -> dict[str, Any]:
        self._failed = True
        self._reported += 1
        self._referee.allow(self._reported)
        while True:
            over = self._training.done()
            history = epochs_so_far(self._task.folder)
            if over or len(history) >= self._reported:
                break
            wait([self._training], timeout=POLL_S)
        if over:
            self._training.result()
        self._failed = False
        reached = len(history) >= self._reported
        return {
            "accuracy": history[self._reported - 1].validation_accuracy if reached else 0.0,
            "done": self._reported >= (len(history) if over else self._task.classifier.epoch_count),
        }

    def cleanup(self) -> None:
        if self._failed:
            return
        if not self._training.done() and self._reported < self._task.classifier.epoch_count:
            self._referee.end("stopped")
        self._training.result()


def sweep_on_ray(
    tasks: Sequence[TrainingTask], asha: Asha | None, placement: Placement, scratch: Location
) -> None:
    """Leave a model in each task's folder, unless it diverged."""
    # Trials hand over stored epochs at once, before their training has opened the checkpoint.
    for task in tasks:
        reconcile_progress(task.folder)
    referees = [Referee(task.folder) for task in tasks]
    with progress("Sweeping trials", len(tasks)) as advance:
        # More than one pass only when a worker died while it was saving its model.
        for _ in range(MAX_TRIAL_FAILURES):
            waiting = [referee for referee in referees if not referee.settled]
            if not waiting:
                return
            outcome = in_background(partial(_tune, tasks, asha, placement, scratch))
            while not wait([outcome], timeout=1).done:
                before, waiting = waiting, [r for r in waiting if not r.settled]
                advance(len(before) - len(waiting))
            outcome.result()
            advance(sum(referee.settled for referee in waiting))
    if not all(referee.settled for referee in referees):
        raise JobError("Some trials keep ending without a model.")


def _tune(
    tasks: Sequence[TrainingTask], asha: Asha | None, placement: Placement, scratch: Location
) -> None:
    longest = max(task.classifier.epoch_count for task in tasks)
    scheduler: Any = asha and tune.schedulers.ASHAScheduler(
        max_t=longest,
        grace_period=min(asha.grace_epochs, longest),
        reduction_factor=asha.reduction_factor,
    )
    # A trial that drives a group holds no CPU: it would be the one that its workers wait for.
    alone = {"CPU": placement.cpus, "GPU": placement.gpus}
    resources = tune.PlacementGroupFactory([alone if placement.workers == 1 else {"memory": 2**20}])
    records = scratch / ".ray-tune"
    tuner = tune.Tuner(
        tune.with_resources(
            tune.with_parameters(Trial, tasks=tasks, placement=placement), resources
        ),
        param_space={"trial": tune.grid_search(list(range(len(tasks))))},
        tune_config=tune.TuneConfig(
            metric="accuracy",
            mode="max",
            scheduler=scheduler,
            max_concurrent_trials=concurrent_trials(placement),
            reuse_actors=True,
        ),
        run_config=tune.RunConfig(
            name=uuid.uuid4().hex,
            storage_path=records.path,
            storage_filesystem=scratch.filesystem,
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            failure_config=tune.FailureConfig(max_failures=MAX_TRIAL_FAILURES),
            verbose=0,
        ),
    )
    try:
        # Tune returns normally when trials have failed.
        # Its newer console output ignores `verbose`.
        with environment({"RAY_AIR_NEW_OUTPUT": "0"}):
            errors = tuner.fit().errors
    finally:
        with suppress(StorageError):
            records.remove()
    for error in errors:
        cause = error.cause if isinstance(error, ray.exceptions.RayTaskError) else error
        if isinstance(cause, InputError | JobError):
            raise cause
        raise JobError(f"A trial keeps failing: {type(cause).__name__}: {cause}") from error
