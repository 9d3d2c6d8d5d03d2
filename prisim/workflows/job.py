"""What every kind of job has in common."""

import hashlib
import json
from abc import abstractmethod
from contextlib import AbstractContextManager
from pkgutil import resolve_name
from typing import Any, ClassVar

from pydantic import Field

from prisim.errors import InputError
from prisim.runs.places import output_place, storage_root
from prisim.runs.resources import Resources
from prisim.runs.run import RAY_LOG, Run, identity
from prisim.spec import Spec
from prisim.storage.location import Location
from prisim.workflows.executor import Executor, UseRay

Result = dict[str, Any]
"""What a job tells its caller, as JSON values. `out` is its folder; `report`, its report."""


class Job(Spec):
    report: ClassVar[str | None] = None
    """The function that draws it, by name, so that Matplotlib loads only when it is needed."""

    kind: str
    """Which job it is."""
    name: str = Field(default="run", min_length=1, max_length=60)
    """Titles the report and names the folder. In a file, the default is the file's name."""
    resources: Resources = Resources()

    @abstractmethod
    def plan(self) -> list[str]:
        """The steps, in words. It checks the inputs that the spec names, and starts nothing."""

    @abstractmethod
    def execute(self, out: Location, address: str | None) -> Result:
        """Do the work, or whatever of it is not yet in `out`."""

    def write_report(self, run: Run) -> None:
        """Draw the report from what the run folder holds."""
        if self.report is None:
            raise InputError(f"A {self.kind} job has no report.")
        resolve_name(f"prisim.report.{self.report}")(run)

    def conclude(self, run: Run, result: Result) -> Result:
        self.write_report(run)
        return run.conclude(result | {"report": str(run.report)})

    def inputs(self) -> dict[str, Any]:
        """Digests of what the spec names but does not hold. If one changes, it is another run."""
        return {}

    def default_folder(self) -> Location:
        """Named after the spec and the inputs, so that the same command resumes."""
        content = json.dumps([identity(self.plain()), self.inputs()], sort_keys=True)
        digest = hashlib.sha256(content.encode()).hexdigest()
        return storage_root() / "runs" / f"{self.safe_name}-{digest[:8]}"

    def folder(self, out: str | None) -> Location:
        return output_place(out) if out else self.default_folder()

    def claim(self, out: Location) -> AbstractContextManager[Run]:
        return Run.claim(out, self.plain(), self.inputs())

    @property
    def safe_name(self) -> str:
        return "".join(c if c.isalnum() or c in "-_" else "-" for c in self.name)

    def check_inputs(self) -> None:
        """Refuse bad inputs before a folder is made for them."""
        self.plan()

    def run(self, out: str | None = None, address: str | None = None) -> Result:
        self.check_inputs()
        folder = self.folder(out)
        return {"out": str(folder)} | self.execute(folder, address)

    def executor(self, folder: Location, address: str | None) -> Executor:
        """Leave its `with` block before giving up the folder: Ray's workers write there."""
        use_ray = self.use_ray if isinstance(self, DivisibleJob) else "always"
        return Executor(folder, self.resources, use_ray, address, folder / RAY_LOG)


class DivisibleJob(Job):
    """A job that trains nothing, so that one process can do all of it."""

    use_ray: UseRay = "auto"
    """`auto` uses Ray if a cluster, workers or a GPU are asked for, or if the work is long."""
