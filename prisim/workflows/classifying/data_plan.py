"""The data sets of an experiment: one scenario, drawn apart for each purpose."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from prisim.classifiers.interface import Classifier
from prisim.evaluation.classifier_scores import Band, band_split, length_split
from prisim.pulses.sequences import MAX_LENGTH, MIN_LENGTH
from prisim.runs.places import output_place
from prisim.runs.run import Run
from prisim.simulation.recipe import Count, Recipe, Scenario, Seed
from prisim.simulation.sequence_scenario import SequenceScenario
from prisim.spec import Spec, with_value
from prisim.storage.dataset import Dataset
from prisim.training.task import require_divisible
from prisim.workflows.executor import Executor

PAPER_BANDS = ((0, 0.05), (0.05, 0.1), (0.1, 0.15), (0.15, 0.2), (0.2, 0.25), (0.25, 0.3))
RATE_KEYS = ("impairments.missing_rate", "impairments.spurious_rate")

Splits = tuple[str, ...]
"""Which sets a job uses. One value goes to its plan and to its work, so they cannot disagree."""
TRAINING: Splits = ("train", "validation")
TESTING: Splits = ("test",)


class DataPlan(Spec):
    """Sets of one scenario that share no draws. Each size is in sequences of each class."""

    scenario: Scenario = Field(default="paper", validate_default=True)
    """A built-in name, a YAML file, or the scenario's own fields."""
    seed: Seed = 0
    train_per_class: Count = 20_000
    validation_per_class: Count = 2_000
    test_per_class: Count = 5_000
    band_per_class: Count = 3_000
    bands: tuple[Band, ...] = Field(default=PAPER_BANDS, max_length=100)
    """Each band is a further test set, with both the missing and the spurious rate within it."""
    length_per_class: Count = 300
    lengths: tuple[Annotated[int, Field(ge=MIN_LENGTH, le=MAX_LENGTH)], ...] = Field(
        default=(64, 128, 256, 500, 1000, 2000), max_length=100
    )
    """Each length is a further test set, of sequences with that many intervals."""
    folder: str | None = None
    """Where the sets are kept, for runs to share. Default: `data` in the run's folder."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not isinstance(self.scenario, SequenceScenario):
            kind = self.scenario.kind
            raise ValueError(f"classifiers need a scenario of sequences, not a {kind}")
        if any(not 0 <= low <= high <= 0.95 for low, high in self.bands):
            raise ValueError("each of bands must be [low, high], between 0 and 0.95")
        self.for_training(), self.for_testing()
        return self

    def recipe(self, split: str, per_class: int, **changes: object) -> Recipe:
        """`changes` maps dotted keys of the scenario to new values."""
        scenario = self.scenario.plain()
        for key, value in changes.items():
            scenario = with_value(scenario, key, value)
            for part in scenario["blend"]:
                part["scenario"] = with_value(part["scenario"], key, value)
        fields = {"scenario": scenario, "per_class": per_class, "seed": self.seed, "split": split}
        return Recipe.model_validate(fields)

    def for_training(self) -> list[Recipe]:
        sizes = {"train": self.train_per_class, "validation": self.validation_per_class}
        return [self.recipe(split, size) for split, size in sizes.items()]

    def for_testing(self) -> list[Recipe]:
        recipes = [self.recipe("test", self.test_per_class)]
        for band in self.bands:
            rates = {key: {"uniform": band} for key in RATE_KEYS}
            recipes.append(self.recipe(band_split(band), self.band_per_class, **rates))
        size = self.length_per_class
        return recipes + [self.recipe(length_split(n), size, length=n) for n in self.lengths]

    def _recipes(self, splits: Splits) -> list[Recipe]:
        training = [recipe for recipe in self.for_training() if recipe.split in splits]
        return training + self.for_testing() if "test" in splits else training

    def inputs(self) -> dict[str, Any]:
        return {}

    def is_training_set(self, recipe: dict[str, Any]) -> bool:
        return recipe == self.for_training()[0].plain()

    def require_learnable(self, classifier: Classifier, workers: int) -> None:
        assert isinstance(self.scenario, SequenceScenario)
        classes = classifier.classes_among(self.scenario.classes)
        require_divisible(classifier, len(classes) * self.train_per_class, workers)

    def describe(self, splits: Splits) -> list[str]:
        return [f"Simulate {recipe.describe()}" for recipe in self._recipes(splits)]

    def prepare(self, run: Run, executor: Executor, splits: Splits) -> dict[str, Dataset]:
        """The sets that `describe` lists, by split."""
        parent = output_place(self.folder) if self.folder else run.folder / "data"
        places = {parent / each.folder_name: each for each in self._recipes(splits)}
        written = executor.simulate(places)
        return {recipe.split: each for recipe, each in zip(places.values(), written, strict=True)}
