"""The job that writes one data set."""

from typing import Literal

from prisim.simulation.recipe import Recipe
from prisim.storage.location import Location
from prisim.workflows.executor import Executor
from prisim.workflows.job import DivisibleJob, Result


class SimulationJob(DivisibleJob):
    kind: Literal["simulation"] = "simulation"
    data: Recipe

    def plan(self) -> list[str]:
        return [f"Simulate {self.data.describe()}, in {self.data.shard_count:,} shard(s)"]

    def execute(self, out: Location, address: str | None) -> Result:
        # A data set's folder holds nothing else, so Ray's log is not kept.
        with Executor(out, self.resources, self.use_ray, address) as executor:
            [written] = executor.simulate({out: self.data})
        return {"rows": written.rows, "shards": len(written.shards)}
