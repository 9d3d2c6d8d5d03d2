"""A user's labelled file as a job's data: checked, split, and stored as shards."""

from functools import cached_property
from typing import Any, ClassVar, Self

import polars as pl
from pydantic import Field, model_validator

from prisim.classifiers.interface import Classifier
from prisim.errors import InputError
from prisim.pulses.labelled import RECORDING_ID, open_labelled, read_labelled, split_by_recording
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.sequences import MAX_LENGTH, MIN_LENGTH
from prisim.runs.places import input_place
from prisim.runs.run import Run
from prisim.simulation.recipe import Seed
from prisim.simulation.streams import stream
from prisim.spec import Spec
from prisim.storage import dataset
from prisim.storage.dataset import Dataset, Manifest
from prisim.storage.location import Location
from prisim.workflows.classifying.data_plan import Splits
from prisim.workflows.executor import Executor

SHARD_INTERVALS = 2**22


class LabelledFile(Spec):
    bands: ClassVar[tuple[()]] = ()
    lengths: ClassVar[tuple[()]] = ()

    file: str
    """A table with `modulation`, a recording's id, and a row for each pulse or each sequence."""
    # Left out of stored specs unless it is set, so that it changes no earlier run's identity.
    layout: PulseLayout = Field(default=BY_NAME, exclude_if=lambda layout: layout == BY_NAME)
    """Columns and units that the file does not name."""
    recording_column: str = RECORDING_ID
    """What must not be split. `sequence_id`, if no two sequences share a recording."""
    length: int = Field(default=1000, ge=MIN_LENGTH, le=MAX_LENGTH)
    """Intervals in each sequence that is cut from a file of pulses."""
    validation_share: float = Field(default=0.15, gt=0, lt=1)
    """Of each class's recordings, and at least one. So a class needs three."""
    test_share: float = Field(default=0.15, gt=0, le=1)
    """Likewise. `evaluate` tests on the whole of a file that no model learnt from."""
    seed: Seed = 0

    @model_validator(mode="after")
    def _leaves_some_to_train(self) -> Self:
        if 1 > self.test_share >= 1 - self.validation_share:
            raise ValueError("validation_share and test_share leave nothing to train on")
        return self

    @cached_property
    def _sha256(self) -> str:
        return open_labelled(input_place(self.file), self.layout).table.sha256

    def inputs(self) -> dict[str, Any]:
        return {self.file: self._sha256}

    def unseen_by(self, trainings: list[dict[str, Any]]) -> Self:
        """The whole file; or, if models learnt from it, only the test part that they all left."""
        content = self._sha256
        splits = [
            self.parse(
                {key: each[key] for key in type(self).model_fields if key in each}
                | {"file": self.file},
                "model",
            )
            for each in trainings
            if each.get("sha256") == content
        ]
        if any(split != splits[0] for split in splits):
            raise InputError(
                f"The models learnt from different parts of {self.file}, so no part of it is a "
                "fair test for all. Evaluate them one at a time."
            )
        return splits[0] if splits else self.model_copy(update={"test_share": 1.0})

    def is_training_set(self, recipe: dict[str, Any]) -> bool:
        return self.test_share < 1 and recipe.get("sha256") == self._sha256

    def require_learnable(self, classifier: Classifier, workers: int) -> None:
        """The classes are known only once the file is read; training checks the rest."""
        if self.test_share == 1:
            raise ValueError("data.test_share leaves nothing to train on")

    def describe(self, splits: Splits) -> list[str]:
        used = self._choose(splits)
        sizes = ", ".join(f"{len(rows):,} to {split}" for split, rows in used.items())
        return [f"Deal the sequences of {self.file} by recording: {sizes}"]

    def prepare(self, run: Run, executor: Executor, splits: Splits) -> dict[str, Dataset]:
        recipe = self.plain() | {"file": str(input_place(self.file)), "sha256": self._sha256}
        sets = {
            split: _store(rows, run.folder / "data" / split, recipe | {"split": split})
            for split, rows in self._choose(splits).items()
        }
        # Training needs the memory.
        del self.__dict__["_dealt"]
        return sets

    def _choose(self, splits: Splits) -> dict[str, pl.DataFrame]:
        return {split: rows for split, rows in self._dealt.items() if split in splits}

    @cached_property
    def _dealt(self) -> dict[str, pl.DataFrame]:
        file = input_place(self.file)
        rows = read_labelled(file, self.recording_column, self.length, self.layout)
        if self.test_share == 1:
            return {"test": rows}
        shares = {"test": self.test_share, "validation": self.validation_share}
        return split_by_recording(rows, shares, stream(self.seed, "recordings", 0))


def _store(rows: pl.DataFrame, folder: Location, recipe: dict[str, Any]) -> Dataset:
    lengths = rows["pri_us"].list.len().to_numpy()
    recipe = recipe | {"lengths": [int(lengths.min()), int(lengths.max())]}
    dataset.stored_shards(folder, recipe)
    dataset.begin(folder, recipe)
    parts = rows.iter_slices(SHARD_INTERVALS // int(lengths.max()))
    shards = [dataset.write_shard(folder, n, part.to_arrow()) for n, part in enumerate(parts)]
    return dataset.finish(folder, Manifest(recipe=recipe, shards=tuple(shards)))
