"""Where a job's work runs: in this process or on Ray, by one rule.

The rest of `prisim.distributed` is imported only once Ray is connected, so that Ray loads isolated.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING, Literal

import numpy as np

from prisim.errors import logger
from prisim.progress import Item, Result, map_in_turn
from prisim.runs.places import in_submitted_job
from prisim.runs.resources import Resources
from prisim.storage.dataset import Dataset, stored_shards
from prisim.storage.location import Location

if TYPE_CHECKING:
    from prisim.distributed.placement import Placement
    from prisim.simulation.recipe import Recipe
    from prisim.training.search import Asha
    from prisim.training.task import TrainingTask

UseRay = Literal["auto", "always", "never"]

# Less work than this is done before Ray and its workers would have started and caught up.
RAY_WORTH_S = 15
SECONDS_PER_SHARD = 0.2  # to simulate and write one, roughly


class Executor(ExitStack):
    """Connects to Ray when work first needs it, and disconnects as its `with` block ends."""

    def __init__(
        self,
        out: Location,
        resources: Resources,
        use_ray: UseRay,
        address: str | None = None,
        log: Location | None = None,
    ) -> None:
        super().__init__()
        self._out, self._resources, self._address, self._log = out, resources, address, log
        self._use_ray, self._connected = use_ray, False
        if address and use_ray == "never":
            logger.warning("The job has use_ray: never, so it runs here and not on %s.", address)

    def uses_ray(self, seconds: float) -> bool:
        """The rule. `seconds` is how long the work would hold one core while the others idle."""
        if self._use_ray != "auto":
            return self._use_ray == "always"
        on_cluster = bool(self._address) or in_submitted_job()
        asked = bool(self._resources.workers) or self._resources.device == "cuda"
        return on_cluster or asked or self._connected or seconds > RAY_WORTH_S

    def _connect_if_used(self, seconds: float) -> bool:
        if self.uses_ray(seconds) and not self._connected:
            from prisim.distributed.connect import connected

            self.enter_context(connected(self._address, self._out, logs=self._log))
            self._connected = True
            self.callback(setattr, self, "_connected", False)
        return self._connected

    def map(
        self, function: Callable[[Item], Result], items: Sequence[Item], title: str, seconds: float
    ) -> list[Result]:
        """`function` of every item. It must be safe to repeat, since workers may die."""
        if not (items and self._connect_if_used(seconds)):
            return map_in_turn(function, items, title)
        from prisim.distributed import actors, placement

        workers = placement.actor_placement(self._resources)
        return actors.map_on_actors(function, items, title, workers)

    def map_on_devices(
        self,
        build: Callable[[str], Callable[[Item], None]],
        items: Sequence[Item],
        title: str,
        seconds: float,
    ) -> list[None]:
        """As `map`, with the function that `build` gives for each worker's torch device."""
        if not (items and self._connect_if_used(seconds)):
            return map_in_turn(build("cpu"), items, title)
        from prisim.distributed import actors, placement, worker

        workers = placement.prediction_placement(self._resources)
        return actors.map_on_actors(worker.OnDevice(build, workers), items, title, workers)

    def simulate(self, recipes: Mapping[Location, "Recipe"]) -> list[Dataset]:
        """Shards that are stored are checked and kept."""
        from prisim.simulation.shards import write_datasets

        # This also refuses a folder that holds something else, before Ray starts.
        stored = sum(len(stored_shards(folder, each.plain())) for folder, each in recipes.items())
        seconds = SECONDS_PER_SHARD * (sum(each.shard_count for each in recipes.values()) - stored)
        if self._connect_if_used(seconds):
            from prisim.distributed import nodes, placement

            # An impossible request, or storage that some node lacks, leaves nothing behind.
            placement.actor_placement(self._resources)
            for folder in {each.parent for each in recipes if each != self._out}:
                nodes.require_shared(folder)
        return write_datasets(recipes, partial(self.map, seconds=seconds))

    def link(self, embedded: np.ndarray, method: str) -> tuple[np.ndarray, list[int] | None]:
        """The tree of Euclidean points and, from Ray, each worker's count of distances."""
        # One process already keeps every core of its machine busy.
        if not self._connect_if_used(seconds=0):
            from prisim.clustering.linkage import linkage

            return linkage(embedded, method), None
        from prisim.distributed.linkage import linkage_on_ray
        from prisim.distributed.placement import actor_placement

        workers = actor_placement(self._resources).workers
        return linkage_on_ray(embedded, method, "euclidean", workers=workers)

    def place_trainers(self, request: Resources) -> "Placement":
        """Training always runs on Ray. Call this early, to refuse what the machines cannot meet."""
        self._connect_if_used(math.inf)
        from prisim.distributed.placement import training_placement

        return training_placement(request)

    def train(self, tasks: Sequence["TrainingTask"]) -> None:
        self.place_trainers(self._resources)
        from prisim.distributed.train import train_on_ray

        train_on_ray(tasks, self._resources, self._out)

    def sweep(self, tasks: Sequence["TrainingTask"], asha: "Asha | None", each: Resources) -> None:
        placement = self.place_trainers(each)
        from prisim.distributed.sweep import sweep_on_ray

        sweep_on_ray(tasks, asha, placement, self._out)
