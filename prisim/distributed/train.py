"""The training loop on a group of Ray Train workers."""

import os
import threading
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Future, wait
from contextlib import suppress
from functools import partial

import ray.train
import ray.train.torch
from ray.train.v2._internal.exceptions import WorkerGroupStartupTimeoutError
from ray.train.v2.api.config import FailureConfig

from prisim.distributed.numba_cache import compiling
from prisim.distributed.placement import Placement, training_placement
from prisim.distributed.train_backend import Rendezvous
from prisim.distributed.worker import prepare_worker
from prisim.errors import InputError, JobError, logger
from prisim.progress import progress
from prisim.runs.resources import Resources
from prisim.storage.location import Location, StorageError
from prisim.training.checkpoint import epochs_so_far
from prisim.training.replica import Replica
from prisim.training.task import TrainingTask, train

MAX_FRUITLESS_STARTS = 3  # in a row, without one more epoch finished


def train_in_worker(tasks: Sequence[TrainingTask], replica: Replica) -> None:
    with compiling():
        for task in tasks:
            train(task, replica)


def run_group(work: Callable[[Replica], object], placement: Placement, scratch: Location) -> None:
    """Call `work` once on each worker of a new group. Every node must reach `scratch`."""

    def on_worker() -> None:
        context = ray.train.get_context()
        work(Replica(context.get_world_rank(), context.get_world_size(), prepare_worker(placement)))

    # It would be one more process to start, and we resume after a lost node in any case.
    os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
    # Ray's own records. Removing the whole folder also clears what a killed driver left.
    records = scratch / ".ray-train"
    trainer = ray.train.torch.TorchTrainer(
        on_worker,
        torch_config=Rendezvous(),
        scaling_config=ray.train.ScalingConfig(
            num_workers=placement.workers,
            use_gpu=bool(placement.gpus),
            resources_per_worker={"CPU": placement.cpus} | ({"GPU": 1} if placement.gpus else {}),
        ),
        run_config=ray.train.RunConfig(
            name=uuid.uuid4().hex,
            storage_path=records.path,
            storage_filesystem=scratch.filesystem,
            # Ray's own retries would ask for the same machines for ever, though some are gone.
            failure_config=FailureConfig(max_failures=0, controller_failure_limit=0),
        ),
    )
    try:
        trainer.fit()
    except ray.train.WorkerGroupError as error:
        for failure in error.worker_failures.values():
            if isinstance(failure, InputError | JobError):
                raise failure from error
        raise
    finally:
        with suppress(StorageError):
            records.remove()


def train_on_group(
    tasks: Sequence[TrainingTask], place: Callable[[], Placement], scratch: Location
) -> None:
    """Train each task in turn. When a worker dies, a new group resumes on what `place` finds."""
    fruitless = 0
    while unfinished := [task for task in tasks if not task.finished]:
        before = _epochs_done(tasks)
        try:
            run_group(partial(train_in_worker, unfinished), place(), scratch)
        except ray.train.TrainingFailedError as error:
            failure = getattr(error, "controller_failure", None)
            if isinstance(failure, WorkerGroupStartupTimeoutError):
                logger.info("Waiting for the cluster to free or start machines for training.")
                continue
            fruitless = 0 if _epochs_done(tasks) > before else fruitless + 1
            cause = str(error).strip().rpartition("\n")[2]
            if fruitless >= MAX_FRUITLESS_STARTS:
                raise JobError(f"Training keeps failing: {cause}") from error
            logger.warning("A training worker failed; resuming from the last checkpoint.")


def in_background(work: Callable[[], None]) -> Future[None]:
    """On the main thread, Ray Train would take over Ctrl-C and exit as if all were well."""
    outcome: Future[None] = Future()

    def run() -> None:
        try:
            work()
            outcome.set_result(None)
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


def train_on_ray(tasks: Sequence[TrainingTask], request: Resources, scratch: Location) -> None:
    """One group trains all the tasks, since starting a group takes longer than a small model."""
    place = partial(training_placement, request)
    outcome = in_background(partial(train_on_group, tasks, place, scratch))
    for task in tasks:
        total = task.classifier.epoch_count
        with progress(f"Training {task.classifier.key}, epochs", total) as advance:
            shown = 0
            while shown < total and not (outcome.done() and outcome.exception()):
                done = total if task.finished else len(epochs_so_far(task.folder))
                advance(done - shown)
                shown = done
                wait([outcome], timeout=0.5 * (shown < total))
    outcome.result()


def _epochs_done(tasks: Sequence[TrainingTask]) -> int:
    return sum(len(epochs_so_far(task.folder)) for task in tasks)
