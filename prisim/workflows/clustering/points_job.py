"""What the jobs that take points have in common: where the points come from."""

from abc import abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from prisim.clustering.angles import embed_with_angles
from prisim.clustering.choices import METRIC_NAMES, Metric
from prisim.errors import logger
from prisim.pulses.layout import BY_NAME, PulseLayout
from prisim.pulses.points import Points, Selection, read_points, select_coordinates
from prisim.runs.places import input_place
from prisim.runs.run import Run
from prisim.simulation.recipe import Recipe
from prisim.storage.location import Location
from prisim.workflows.executor import Executor
from prisim.workflows.job import DivisibleJob, Result


def _path_or_recipe(given: Any) -> Any:
    if isinstance(given, str):
        return given
    recipe = Recipe.model_validate(given)
    if recipe.scenes is None:
        raise ValueError("points come from a path, or from a scenario of scenes such as mixture")
    return recipe


class PointsJob(DivisibleJob):
    data: Annotated[str | Recipe, BeforeValidator(_path_or_recipe)]
    """A table's path; or scenes to simulate."""
    columns: tuple[str, ...] | None = Field(default=None, min_length=1)
    """Default: every column of numbers but times, ids, labels and amplitude."""
    labels: str | None = None
    """The column of known labels. Default: one with a name such as `emitter` or `label`."""
    group: str | None = None
    """The HDF5 group or MATLAB variable that holds the table."""
    layout: PulseLayout = BY_NAME
    """Columns and units that the file does not name."""
    metric: Metric = "seuclidean"
    """`seuclidean` (each column over its standard deviation), `euclidean` or `mahalanobis`."""

    @abstractmethod
    def check(self, points: Points, out: Location) -> None:
        """Refuse work that cannot be finished."""

    @abstractmethod
    def process(self, points: Points, run: Run, executor: Executor) -> Result:
        """Do the work on the points, or whatever of it is not yet in the run's folder."""

    def embed(self, points: Points) -> np.ndarray:
        return embed_with_angles(points.values, self.metric, points.full_turns)

    def _select(self, place: Location) -> Selection:
        labels, group = self.labels or self.layout.label_column, self.group or self.layout.group
        layout = replace(self.layout, label_column=labels, group=group)
        return select_coordinates(place, self.columns, layout)

    @cached_property
    def file_selection(self) -> Selection | None:
        """None if the points are simulated."""
        return self._select(input_place(self.data)) if isinstance(self.data, str) else None

    def source_step(self) -> str:
        if isinstance(self.data, Recipe):
            return f"Simulate {self.data.describe()}"
        assert self.file_selection
        return f"Read {input_place(self.data)}: {self.file_selection.describe()}"

    def inputs(self) -> dict[str, Any]:
        selection = self.file_selection
        return {str(self.data): selection.header.table.sha256} if selection else {}

    def check_inputs(self) -> None:
        """The plan may read the whole table, which `execute` checks in any case."""

    def execute(self, out: Location, address: str | None) -> Result:
        # A file is read before the folder is claimed, so that a bad one leaves nothing behind.
        points = self.file_selection and self._load(self.file_selection, out)
        with self.claim(out) as run, self.executor(out, address) as executor:
            if isinstance(self.data, Recipe):
                [scenes] = executor.simulate({out / "data": self.data})
                points = self._load(self._select(scenes.folder), out)
            assert points
            return self.process(points, run, executor)

    def _load(self, selection: Selection, out: Location) -> Points:
        points = read_points(selection)
        logger.info("Read %s rows of %s.", f"{len(points.values):,}", points.selection.describe())
        if self.metric == "seuclidean":
            logger.info(
                "Distance is %s, since columns' units differ; metric euclidean keeps the units.",
                METRIC_NAMES[self.metric],
            )
        self.check(points, out)
        return points
