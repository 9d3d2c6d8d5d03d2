"""The job that writes one data set."""

from typing import Literal

from prisim.data import dataset
from prisim.data.storage import Location
from prisim.simulation.recipe import Recipe
from prisim.workflows.job import Job, Result


class SimulationJob(Job):
    kind: Literal["simulation"] = "simulation"
    data: Recipe

    def plan(self) -> list[str]:
        return [f"Simulate {self.data.describe()}, in {self.data.shard_count:,} shard(s)"]

    def execute(self, out: Location, address: str | None) -> Result:
        from prisim.distributed.connect import connected

        dataset.stored_shards(out, self.data.plain())
        with connected(address, out):
            from prisim.distributed.resources import actor_placement
            from prisim.distributed.simulate import simulate_on_ray

            [written] = simulate_on_ray({out: self.data}, actor_placement(self.resources))
        return {"rows": written.rows, "shards": len(written.shards)}
