"""A run folder: the resolved spec, where it ran, and what it produced."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from prisim.errors import InputError
from prisim.runs.provenance import provenance
from prisim.storage.lease import exclusive, is_held
from prisim.storage.location import Location, StorageError, Within
from prisim.storage.versions import read_versioned, write_versioned

RECORD = "run.json"
RAY_LOG = "logs/ray.log"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def identity(spec: dict[str, Any]) -> dict[str, Any]:
    """The part of a spec that must stay the same for a run to resume."""
    return {key: value for key, value in spec.items() if key not in ("resources", "use_ray")}


@dataclass
class Run:
    folder: Location
    record: dict[str, Any]
    """`spec`, `status`, `started`, `finished`, `provenance`, and the job's `result`."""

    metrics, report = Within("metrics.json"), Within("report.html")
    predictions, examples = Within("predictions.parquet"), Within("examples.parquet")
    models = Within("models")

    @classmethod
    def open(cls, folder: Location) -> "Run":
        return cls(folder, read_versioned(folder / RECORD, "run"))

    @classmethod
    @contextmanager
    def claim(
        cls, folder: Location, spec: dict[str, Any], inputs: dict[str, Any] | None = None
    ) -> Iterator["Run"]:
        """Start or resume the run of `spec` in `folder`, and record how it ends.

        `inputs` holds digests of what the spec only names: files, models and users' code.
        """
        inputs = inputs or {}

        def require_free() -> None:
            if conflict := cls.conflict(folder, spec, inputs):
                raise InputError(f"{folder} holds {conflict}. Choose an empty folder.")

        # Before the lease too, so that a refused folder is left exactly as it was.
        require_free()
        with exclusive(folder):
            require_free()
            run = (
                cls.open(folder) if (folder / RECORD).exists() else cls(folder, {"started": now()})
            )
            run.update(spec=spec, inputs=inputs, status="running", provenance=provenance())
            try:
                yield run
            except BaseException as error:
                with suppress(StorageError):
                    run.update(status="failed" if isinstance(error, Exception) else "interrupted")
                    # Nobody can add --debug to a run that failed in the night.
                    (folder / "logs" / "error.log").write(traceback.format_exc().encode())
                raise
            folder.remove_abandoned_files()
            run.update(status="done", finished=now())

    @classmethod
    def conflict(cls, folder: Location, spec: dict[str, Any], inputs: dict[str, Any]) -> str | None:
        """What `folder` holds that keeps this run from starting or resuming there."""
        names = folder.names()
        if RECORD not in names:
            return f"other files, such as {names[0]}" if names else None
        record = cls.open(folder).record
        for key, value in identity(spec).items():
            if record["spec"].get(key) != value:
                return f"a run with another `{key}`"
        for key, value in inputs.items():
            if record["inputs"].get(key) != value:
                return f"a run from before {key} changed"
        return None

    def update(self, **fields: Any) -> None:
        self.record |= fields
        write_versioned(self.folder / RECORD, "run", self.record)

    def conclude(self, result: dict[str, Any]) -> dict[str, Any]:
        """Keep the job's result in the record, and hand it on."""
        self.update(result=result)
        return result

    @property
    def status(self) -> str:
        """A killed job had no chance to record its end."""
        recorded: str = self.record["status"]
        return "killed" if recorded == "running" and not is_held(self.folder) else recorded

    @property
    def spec(self) -> dict[str, Any]:
        return dict(self.record["spec"])
