"""The job that writes one data set."""

from typing import Literal

from prisim.runs.places import in_submitted_job
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import RAY_WORTH_SHARDS, write_datasets
from prisim.storage import dataset
from prisim.storage.location import Location
from prisim.workflows.job import Job, Result


class SimulationJob(Job):
    kind: Literal["simulation"] = "simulation"
    data: Recipe

    def plan(self) -> list[str]:
        return [f"Simulate {self.data.describe()}, in {self.data.shard_count:,} shard(s)"]

    def execute(self, out: Location, address: str | None) -> Result:
        recipes = {out: self.data}
        if (
            address
            or in_submitted_job()
            or self.resources.workers
            or self.data.shard_count >= RAY_WORTH_SHARDS
        ):
            from prisim.distributed.connect import connected

            # A folder that holds something else is refused before Ray starts.
            dataset.stored_shards(out, self.data.plain())
            with connected(address, out):
                from prisim.distributed.placement import actor_placement
                from prisim.distributed.simulate import simulate_on_ray

                [written] = simulate_on_ray(recipes, actor_placement(self.resources))
        else:
            [written] = write_datasets(recipes)
        return {"rows": written.rows, "shards": len(written.shards)}
