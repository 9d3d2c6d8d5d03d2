"""Simulation on Ray actors, which write their shards straight to storage."""

from collections.abc import Mapping
from functools import partial

from prisim.distributed.actors import map_on_actors
from prisim.distributed.placement import Placement
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import PROGRESS_LABEL, write_datasets
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location


def simulate_on_ray(recipes: Mapping[Location, Recipe], placement: Placement) -> list[Dataset]:
    return write_datasets(
        recipes,
        partial(map_on_actors, placement=placement, description=PROGRESS_LABEL),
    )
