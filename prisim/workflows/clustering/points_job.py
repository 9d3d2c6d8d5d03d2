"""What the jobs that take points have in common: where the points come from."""

import logging
from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from prisim.clustering.choices import METRIC_NAMES, Metric
from prisim.pulses.points import Points, Selection, read_points, select
from prisim.runs.places import input_place
from prisim.runs.run import Run
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import RAY_WORTH_SHARDS, write_datasets
from prisim.storage.location import Location
from prisim.workflows.job import Job, Result

# Less work than this is done before Ray and its workers would have started.
RAY_WORTH_S = 15

logger = logging.getLogger("prisim")


def _path_or_recipe(given: Any) -> Any:
    if isinstance(given, str):
        return given
    recipe = Recipe.model_validate(given)
    if recipe.scenes is None:
        raise ValueError("points come from a path, or from a scenario of scenes such as mixture")
    return recipe


class PointsJob(Job):
    data: Annotated[str | Recipe, BeforeValidator(_path_or_recipe)]
    """A table's path; or scenes to simulate."""
    columns: tuple[str, ...] | None = Field(default=None, min_length=1)
    """Default: every column of numbers but times, ids and labels."""
    labels: str | None = None
    """The column of known labels. Default: one with a name such as `label` or `emitter`."""
    group: str | None = None
    """The HDF5 group or MATLAB variable that holds the table."""
    metric: Metric = "seuclidean"
    """`seuclidean` (each column over its standard deviation), `euclidean` or `mahalanobis`."""
    use_ray: Literal["auto", "always", "never"] = "auto"
    """`auto` skips Ray for small inputs."""

    @abstractmethod
    def check(self, points: Points, out: Location) -> None:
        """Refuse work that cannot be finished."""

    @abstractmethod
    def process(self, points: Points, run: Run, address: str | None) -> Result:
        """Do the work on the points, or whatever of it is not yet in the run's folder."""

    def needs_ray(self, is_large: Callable[[], bool]) -> bool:
        return self.use_ray == "always" or (self.use_ray == "auto" and is_large())

    def selection(self, place: Location) -> Selection:
        return select(place, self.columns, self.labels, self.group)

    def source_step(self) -> str:
        if isinstance(self.data, Recipe):
            return f"Simulate {self.data.describe()}"
        place = input_place(self.data)
        return f"Read {place}: {self.selection(place).describe()}"

    def inputs(self) -> dict[str, Any]:
        if isinstance(self.data, Recipe):
            return {}
        return {self.data: self.selection(input_place(self.data)).table.sha256()}

    def run(self, out: str | None = None, address: str | None = None) -> Result:
        # No plan first: it may read the whole table, which `execute` checks in any case.
        folder = self.folder(out)
        return {"out": str(folder)} | self.execute(folder, address)

    def execute(self, out: Location, address: str | None) -> Result:
        # A file is read before the folder is claimed, so that a bad one leaves nothing behind.
        loaded = self._load(input_place(self.data), out) if isinstance(self.data, str) else None
        with self.claim(out) as run:
            points = loaded or self._load(self._simulate(run, address), out)
            return run.conclude(self.process(points, run, address))

    def _simulate(self, run: Run, address: str | None) -> Location:
        assert isinstance(self.data, Recipe)
        recipes, shards = {run.folder / "data": self.data}, self.data.shard_count
        if shards == 1 or not self.needs_ray(lambda: shards >= RAY_WORTH_SHARDS):
            return write_datasets(recipes)[0].folder
        with self.on_ray(run, address):
            from prisim.distributed.placement import actor_placement
            from prisim.distributed.simulate import simulate_on_ray

            return simulate_on_ray(recipes, actor_placement(self.resources))[0].folder

    def _load(self, place: Location, out: Location) -> Points:
        selection = self.selection(place)
        points = read_points(selection)
        logger.info("Read %s rows of %s.", f"{len(points.values):,}", selection.describe())
        if self.metric == "seuclidean":
            logger.info(
                "Distance is %s, since columns' units differ; metric euclidean keeps the units.",
                METRIC_NAMES[self.metric],
            )
        self.check(points, out)
        return points
