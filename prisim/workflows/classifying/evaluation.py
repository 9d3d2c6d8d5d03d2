"""The job that scores stored models, without training."""

from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from prisim.classifiers.model import Card, copy_model, weights_checksum
from prisim.runs.model_lookup import SHIPPED, find_run_of, model_place, models_in
from prisim.storage.location import Location
from prisim.workflows.classifying.data_plan import TESTING, DataPlan, Splits
from prisim.workflows.classifying.data_source import DataSource
from prisim.workflows.classifying.labelled_file import LabelledFile
from prisim.workflows.classifying.scoring import score_models, summary
from prisim.workflows.job import DivisibleJob, Result

INHERITED_SIZES = ("test_per_class", "band_per_class", "bands", "length_per_class", "lengths")


class EvaluationJob(DivisibleJob):
    """Scores stored models. The training set is scored too, if every model learnt from it."""

    report = "evaluation:write_evaluation_report"

    kind: Literal["evaluation"] = "evaluation"
    models: tuple[str, ...] = Field(min_length=1, max_length=100)
    """Runs, models' folders, nightly series (their champions), or `prinet`: the shipped model."""
    data: dict[str, Any] = Field(default_factory=dict)
    """As for an experiment. What is left out is as in the first model's training."""

    @cached_property
    def _found(self) -> dict[str, tuple[Location, Card]]:
        found = [models_in(model_place(place)) for place in self.models]
        cards = {folder: card for each in found for folder, card in each.items()}
        names = ["prinet" if folder is SHIPPED else folder.name for folder in cards]
        return {
            name if names.count(name) == 1 else f"{name}-{number}": model
            for number, (name, model) in enumerate(zip(names, cards.items(), strict=True), 1)
        }

    @cached_property
    def _source(self) -> DataSource:
        trainings = [card.trained_on for _, card in self._found.values()]
        first = trainings[0]
        if "file" in self.data or ("file" in first and "scenario" not in self.data):
            # Another file's columns and units are its own.
            kept = ["length"] if "file" in self.data else ["length", "file", "layout"]
            inherited = {key: first[key] for key in kept if key in first}
            return LabelledFile.parse(inherited | self.data, "data").unseen_by(trainings)
        inherited = {key: first[key] for key in ("scenario", "seed") if "scenario" in first}
        # The shipped model's training set is 8 GB, which nobody means to simulate for this.
        own = "scenario" in first and model_place(self.models[0]) is not SHIPPED
        if own and not {"scenario", "seed"} & self.data.keys():
            inherited["train_per_class"] = first["per_class"]
        return DataPlan.parse(self._run_sizes | inherited | self.data, "data")

    @cached_property
    def _run_sizes(self) -> dict[str, Any]:
        """A model's card has only its training set. The others are in the run that holds it."""
        folder, _ = next(iter(self._found.values()))
        run = find_run_of(folder)
        if run and run.metrics.exists():
            # An evaluation's spec may leave sizes out, but its metrics have them all.
            data = run.metrics.read_json().get("data", {})
        else:
            data = run.spec.get("data", {}) if run else {}
        return {key: data[key] for key in INHERITED_SIZES if key in data}

    @property
    def _splits(self) -> Splits:
        taught = all(self._source.is_training_set(c.trained_on) for _, c in self._found.values())
        return ("train", "test") if taught else TESTING

    def inputs(self) -> dict[str, Any]:
        weights = {str(folder): weights_checksum(folder) for folder, _ in self._found.values()}
        sizes = {} if isinstance(self._source, LabelledFile) else self._run_sizes
        return self._source.inputs() | weights | ({"the model's test sets": sizes} if sizes else {})

    def plan(self) -> list[str]:
        scoring = f"Evaluate {', '.join(self._found)}, and write the report"
        return [*self._source.describe(self._splits), scoring]

    def execute(self, out: Location, address: str | None) -> Result:
        with self.claim(out) as run:
            # Copies: workers may not see the originals, and the run should stand alone.
            models = {key: run.models / key for key in self._found}
            for key, (folder, _) in self._found.items():
                copy_model(folder, models[key])
            with self.executor(out, address) as executor:
                sets = self._source.prepare(run, executor, self._splits)
                metrics = score_models(run, models, sets, self._source, executor)
            return self.conclude(run, {"classifiers": summary(metrics)})
