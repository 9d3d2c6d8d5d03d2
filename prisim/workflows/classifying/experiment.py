"""The main job: simulate, train every classifier, evaluate, report."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from prisim.classifiers.catalogue import AnyClassifier, classifier_type
from prisim.classifiers.interface import Classifier, Network, Training
from prisim.classifiers.model import read_card
from prisim.errors import InputError
from prisim.runs.run import Run
from prisim.simulation.recipe import Seed
from prisim.storage.location import Location
from prisim.training.task import TrainingTask
from prisim.workflows.classifying.data_plan import TESTING, TRAINING, Splits
from prisim.workflows.classifying.data_source import AnyData
from prisim.workflows.classifying.scoring import score_models, summary
from prisim.workflows.job import Job, Result


class ExperimentJob(Job):
    """Simulates or reads the data, trains every classifier, evaluates, and writes a report."""

    report = "evaluation:write_evaluation_report"

    kind: Literal["experiment"] = "experiment"
    data: AnyData = Field(default={}, validate_default=True)
    """A scenario's sets; or, with `file`, your own labelled sequences."""
    training: dict[str, Any] = Field(default_factory=dict)
    """Training fields for every network that does not set them itself."""
    classifiers: tuple[AnyClassifier, ...] = Field(
        default=("cnn", "tnn", "ifnn", "sdt"), validate_default=True, min_length=1, max_length=100
    )
    """Names, or fields with a `name`. Two of one name each need a `label`."""
    seeds: Annotated[tuple[Seed, ...], Field(min_length=2, max_length=100)] | None = None
    """Train each network once with each seed, and report the spread."""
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
            if isinstance(own, dict) and issubclass(classifier_type(own.get("name")), Network):
                return fields["training"] | own
            return given

        classifiers = fields.get("classifiers", cls.model_fields["classifiers"].default)
        if isinstance(classifiers, list | tuple):
            return fields | {"classifiers": [completed(given) for given in classifiers]}
        return fields

    @model_validator(mode="after")
    def _check_classifiers(self) -> Self:
        keys = [each.key.lower() for each in self.models]
        [(key, count)] = Counter(keys).most_common(1)
        if count > 1:
            raise ValueError(f"two classifiers are called {key!r}; give each a label or a seed")
        for classifier in self.classifiers:
            self.data.require_learnable(classifier, self.resources.train_workers or 1)
        return self

    def _repeats(self, classifier: Classifier) -> list[Classifier]:
        if not (self.seeds and isinstance(classifier, Network)):
            return [classifier]
        return [
            classifier.parse(
                classifier.plain() | {"seed": seed, "label": f"{classifier.key}-seed{seed}"},
                "seeds",
            )
            for seed in self.seeds
        ]

    @property
    def models(self) -> list[Classifier]:
        return [repeat for classifier in self.classifiers for repeat in self._repeats(classifier)]

    @property
    def _splits(self) -> Splits:
        return TRAINING + TESTING if self.evaluate else TRAINING

    def inputs(self) -> dict[str, Any]:
        code = {path: digest for each in self.classifiers for path, digest in each.inputs().items()}
        return self.data.inputs() | code

    def plan(self) -> list[str]:
        return [
            *self.data.describe(self._splits),
            *(
                f"Train {c.key}" + (f" for {c.epochs} epochs" if isinstance(c, Network) else "")
                for c in self.models
            ),
            *(["Evaluate every classifier, and write the report"] if self.evaluate else []),
        ]

    def execute(self, out: Location, address: str | None) -> Result:
        with self.claim(out) as run:
            folders = {each.key: run.models / each.key for each in self.models}
            with self.executor(out, address) as executor:
                executor.place_trainers(self.resources)
                sets = self.data.prepare(run, executor, self._splits)
                tasks = [
                    TrainingTask(each, sets["train"], sets["validation"], folders[each.key])
                    for each in self.models
                ]
                executor.train(tasks)
                if not self.evaluate:
                    return run.conclude({"classifiers": _trained(folders)})
                repeats = {c.key: [each.key for each in self._repeats(c)] for c in self.classifiers}
                repeats = {name: keys for name, keys in repeats.items() if len(keys) > 1}
                metrics = score_models(run, folders, sets, self.data, executor, repeats)
            spread = {"seed_spread": metrics["seed_spread"]} if repeats else {}
            return self.conclude(run, {"classifiers": summary(metrics), **spread})

    def write_report(self, run: Run) -> None:
        if not self.evaluate:
            raise InputError(f"{run.folder} only trained. `prisim evaluate` writes a report.")
        super().write_report(run)


def _trained(models: dict[str, Location]) -> list[dict[str, Any]]:
    best = {key: read_card(folder).best for key, folder in models.items()}
    return [
        {"classifier": key, "best_epoch": e.epoch, "validation_accuracy": e.validation_accuracy}
        for key, e in best.items()
    ]
