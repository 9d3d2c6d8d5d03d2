"""The main job: simulate, train every classifier, evaluate, report."""

from collections import Counter
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from prisim.classifiers.catalogue import CLASSIFIERS, AnyClassifier
from prisim.classifiers.interface import Network, Training
from prisim.classifiers.model import read_card
from prisim.classifiers.training import TrainingTask, require_divisible
from prisim.data.storage import Location
from prisim.runs.run import Run
from prisim.simulation.sequences import SequenceScenario
from prisim.workflows.data_plan import DataPlan
from prisim.workflows.job import Job, Result
from prisim.workflows.scoring import score_models, simulate_sets, summary


class ExperimentJob(Job):
    kind: Literal["experiment"] = "experiment"
    data: DataPlan = DataPlan()
    training: dict[str, Any] = Field(default_factory=dict)
    """Training fields for every network that does not set them itself."""
    classifiers: tuple[AnyClassifier, ...] = Field(
        default=("cnn", "tnn", "ifnn", "sdt"),  # type: ignore[assignment]
        validate_default=True,
        min_length=1,
        max_length=100,
    )
    evaluate: bool = True
    """False stops after training."""

    @model_validator(mode="before")
    @classmethod
    def _share_training(cls, fields: Any) -> Any:
        if not isinstance(fields, dict) or not isinstance(fields.get("training"), dict):
            return fields
        Training.parse(fields["training"], "training")

        def completed(given: Any) -> Any:
            own = {"name": given} if isinstance(given, str) else given
            kind = CLASSIFIERS.get(str(own.get("name"))) if isinstance(own, dict) else None
            return fields["training"] | own if kind and issubclass(kind, Network) else given

        classifiers = fields.get("classifiers", cls.model_fields["classifiers"].default)
        if isinstance(classifiers, list | tuple):
            return fields | {"classifiers": [completed(given) for given in classifiers]}
        return fields

    @model_validator(mode="after")
    def _check_classifiers(self) -> Self:
        [(key, count)] = Counter(c.key.lower() for c in self.classifiers).most_common(1)
        if count > 1:
            raise ValueError(f"two classifiers are called {key!r}; give each a label")
        assert isinstance(self.data.scenario, SequenceScenario)
        for classifier in self.classifiers:
            classes = classifier.classes_among(self.data.scenario.modulations.present)
            rows = len(classes) * self.data.train_per_class
            require_divisible(classifier, rows, self.resources.train_workers or 1)
        return self

    def plan(self) -> list[str]:
        recipes = self.data.for_training() + self.evaluate * self.data.for_testing()
        return [
            *(f"Simulate {recipe.describe()}" for recipe in recipes),
            *(
                f"Train {c.key}" + (f" for {c.epochs} epochs" if isinstance(c, Network) else "")
                for c in self.classifiers
            ),
            *["Evaluate every classifier, and write the report"] * self.evaluate,
        ]

    def execute(self, out: Location, address: str | None) -> Result:
        recipes = self.data.for_training() + self.evaluate * self.data.for_testing()
        with Run.claim(out, self.plain()) as run:
            models = {
                classifier.key: run.models / classifier.key for classifier in self.classifiers
            }
            with self.on_ray(run, address):
                from prisim.distributed.resources import training_placement
                from prisim.distributed.train import train_on_ray

                # An impossible request is refused before any work is done.
                training_placement(self.resources)
                sets = simulate_sets(run, self.data, recipes, self.resources)
                tasks = [
                    TrainingTask(each, sets["train"], sets["validation"], models[each.key])
                    for each in self.classifiers
                ]
                train_on_ray(tasks, self.resources, out)
                if not self.evaluate:
                    return run.conclude({"classifiers": _trained(models)})
                metrics = score_models(run, models, sets, self.data, self.resources)
            self.write_report(run)
            return run.conclude({"classifiers": summary(metrics), "report": str(run.report)})

    def write_report(self, run: Run) -> None:
        from prisim.report.evaluation import write_evaluation_report

        if not self.evaluate:
            super().write_report(run)
        write_evaluation_report(run, run.spec["data"])


def _trained(models: dict[str, Location]) -> list[dict[str, Any]]:
    best = {key: read_card(folder).best for key, folder in models.items()}
    return [
        {"classifier": key, "best_epoch": e.epoch, "validation_accuracy": e.validation_accuracy}
        for key, e in best.items()
    ]
