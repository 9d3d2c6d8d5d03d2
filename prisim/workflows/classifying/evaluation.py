"""The job that scores stored models, without training."""

from typing import Any, Literal

from pydantic import Field

from prisim.classifiers.model import Card, copy_model, weights_checksum
from prisim.runs.model_lookup import SHIPPED, model_place, models_in
from prisim.runs.run import Run
from prisim.storage.location import Location
from prisim.workflows.classifying.data_plan import DataPlan
from prisim.workflows.classifying.data_source import DataSource
from prisim.workflows.classifying.labelled_file import LabelledFile
from prisim.workflows.classifying.scoring import score_models, summary
from prisim.workflows.job import Job, Result


class EvaluationJob(Job):
    """Scores stored models. The training set is scored too, if every model learnt from it."""

    kind: Literal["evaluation"] = "evaluation"
    models: tuple[str, ...] = Field(min_length=1, max_length=100)
    """Runs, models' folders, nightly series (their champions), or `prinet`: the shipped model."""
    data: dict[str, Any] = Field(default_factory=dict)
    """As for an experiment. What is left out is as in the first model's training."""

    def _found(self) -> dict[str, tuple[Location, Card]]:
        cards = {
            f: card for place in self.models for f, card in models_in(model_place(place)).items()
        }
        names = ["prinet" if folder is SHIPPED else folder.name for folder in cards]
        return {
            name if names.count(name) == 1 else f"{name}-{number}": found
            for number, (name, found) in enumerate(zip(names, cards.items(), strict=True), 1)
        }

    def _source(self) -> DataSource:
        trainings = [card.trained_on for _, card in self._found().values()]
        first = trainings[0]
        if "file" in self.data or ("file" in first and "scenario" not in self.data):
            given = LabelledFile.parse({"file": first.get("file")} | self.data, "data")
            return given.unseen_by(trainings)
        inherited = {key: first[key] for key in ("scenario", "seed") if "scenario" in first}
        # The shipped model's training set is 8 GB, which nobody means to simulate for this.
        own = "scenario" in first and model_place(self.models[0]) is not SHIPPED
        if own and not {"scenario", "seed"} & self.data.keys():
            inherited["train_per_class"] = first["per_class"]
        return DataPlan.parse(inherited | self.data, "data")

    def inputs(self) -> dict[str, Any]:
        found = self._found().values()
        return self._source().inputs() | {str(f): weights_checksum(f) for f, _ in found}

    def plan(self) -> list[str]:
        return [
            *self._source().describe(training=False, testing=True),
            f"Evaluate {', '.join(self._found())}, and write the report",
        ]

    def execute(self, out: Location, address: str | None) -> Result:
        source, found = self._source(), self._found()
        # The training set is scored too, where it is the one that every model learnt from.
        training = all(source.is_training_set(card.trained_on) for _, card in found.values())
        with self.claim(out) as run:
            # Copies: workers may not see the originals, and the run should stand alone.
            models = {key: run.models / key for key in found}
            for key, (folder, _) in found.items():
                copy_model(folder, models[key])
            with self.on_ray(run, address):
                sets = source.prepare(run, self.resources, training=training, testing=True)
                metrics = score_models(run, models, sets, source, self.resources)
            self.write_report(run)
            return run.conclude({"classifiers": summary(metrics), "report": str(run.report)})

    def write_report(self, run: Run) -> None:
        from prisim.report.evaluation import write_evaluation_report

        write_evaluation_report(run)
