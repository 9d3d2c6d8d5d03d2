"""The job that searches a classifier's fields, then evaluates the winner."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from prisim.classifiers.catalogue import AnyClassifier
from prisim.classifiers.model import copy_model, read_card
from prisim.errors import JobError
from prisim.runs.resources import Resources
from prisim.runs.run import Run
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location
from prisim.training.checkpoint import epochs_so_far
from prisim.training.referee import Referee
from prisim.training.search import Search
from prisim.training.task import TrainingTask
from prisim.workflows.classifying.data_plan import TESTING, TRAINING
from prisim.workflows.classifying.data_source import AnyData
from prisim.workflows.classifying.scoring import score_models, summary
from prisim.workflows.executor import Executor
from prisim.workflows.job import Job, Result


class SearchingJob(Job):
    """What a sweep and a nightly run share."""

    report = "sweep:write_sweep_report"

    data: AnyData = Field(default={}, validate_default=True)
    """As for an experiment."""
    classifier: AnyClassifier = Field(default="cnn", validate_default=True)
    """The classifier, with the fields that stay fixed."""
    search: Search

    @model_validator(mode="after")
    def _check_trials(self) -> Self:
        for trial in self.search.classifiers(self.classifier):
            self.data.require_learnable(trial, self.resources.train_workers or 1)
        return self

    @property
    def trial_resources(self) -> Resources:
        """Trials side by side use machines better than workers within a trial do."""
        asked = self.resources.model_dump(exclude_none=True)
        return Resources.model_validate({"train_workers": 1, "cpus_per_worker": 1} | asked)

    def inputs(self) -> dict[str, Any]:
        return self.data.inputs() | self.classifier.inputs()

    def describe_search(self) -> str:
        stopping = ", stopping poor ones early" if self.search.asha else ""
        count = len(self.search.points(self.classifier))
        fields = ", ".join(self.search.space)
        return f"Train {count} trials of {self.classifier.key} over {fields}{stopping}"

    def find_winner(
        self, run: Run, sets: dict[str, Dataset], model: Location, executor: Executor
    ) -> dict[str, Any]:
        """Sweep, copy the best trial on validation data to `model`, and describe every trial."""
        tasks = [
            TrainingTask(trial, sets["train"], sets["validation"], run.folder / f"trials/{n:03d}")
            for n, trial in enumerate(self.search.classifiers(self.classifier))
        ]
        executor.sweep(tasks, self.search.asha, self.trial_resources)
        best = {n: read_card(task.folder).best for n, task in enumerate(tasks) if task.finished}
        if not best:
            raise JobError("Every trial diverged. Lower the learning_rate.")
        winner = max(best, key=lambda number: best[number].merit)
        copy_model(tasks[winner].folder, model)
        trials = [
            {
                "trial": number,
                "values": values,
                "ending": Referee(task.folder).ending or "completed",
                "validation_accuracy": best[number].validation_accuracy if number in best else None,
                "curve": [epoch.validation_accuracy for epoch in epochs_so_far(task.folder)],
            }
            for number, (task, values) in enumerate(
                zip(tasks, self.search.points(self.classifier), strict=True)
            )
        ]
        return {"winner": winner, "trials": trials}


class SweepJob(SearchingJob):
    """Trains as many trials at once as fit. Only the best on validation data sees test data.

    A trial whose loss stops being finite is reported as diverged, and the sweep goes on.
    """

    kind: Literal["sweep"] = "sweep"

    def plan(self) -> list[str]:
        return [
            *self.data.describe(TRAINING + TESTING),
            self.describe_search(),
            "Choose the best trial on validation data, test it, and write the report",
        ]

    def execute(self, out: Location, address: str | None) -> Result:
        with self.claim(out) as run:
            models = {self.classifier.key: run.models / self.classifier.key}
            with self.executor(out, address) as executor:
                executor.place_trainers(self.trial_resources)
                sets = self.data.prepare(run, executor, TRAINING + TESTING)
                sweep = self.find_winner(run, sets, models[self.classifier.key], executor)
                metrics = score_models(run, models, sets, self.data, executor, sweep=sweep)
            number = sweep["winner"]
            winner = {"trial": number, **sweep["trials"][number]["values"]}
            return self.conclude(run, {"winner": [winner], "classifiers": summary(metrics)})
