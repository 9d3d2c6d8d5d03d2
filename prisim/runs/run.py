"""A run folder: the resolved spec, where it ran, and what it produced."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from prisim.data.formats import read_versioned, write_versioned
from prisim.data.storage import Location, StorageError
from prisim.errors import InputError
from prisim.runs.lease import exclusive
from prisim.runs.provenance import provenance

RECORD = "run.json"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def identity(spec: dict[str, Any]) -> dict[str, Any]:
    """The part of a spec that must stay the same for a run to resume."""
    return {key: value for key, value in spec.items() if key != "resources"}


@dataclass
class Run:
    folder: Location
    record: dict[str, Any]
    """`spec`, `status`, `started`, `finished`, `provenance`, and the job's `result`."""

    @classmethod
    def open(cls, folder: Location) -> "Run":
        return cls(folder, read_versioned(folder / RECORD, "run"))

    @classmethod
    @contextmanager
    def claim(cls, folder: Location, spec: dict[str, Any]) -> Iterator["Run"]:
        """Start or resume the run of `spec` in `folder`, and record how it ends."""
        # Before the lease too, so that a refused folder is left exactly as it was.
        cls._earlier(folder, spec)
        with exclusive(folder):
            run = cls(folder, cls._earlier(folder, spec) or {"started": now()})
            run.update(spec=spec, status="running", finished=None, provenance=provenance())
            try:
                yield run
            except BaseException as error:
                with suppress(StorageError):
                    run.update(status="failed" if isinstance(error, Exception) else "interrupted")
                raise
            folder.remove_abandoned_files()
            run.update(status="done", finished=now())

    @classmethod
    def _earlier(cls, folder: Location, spec: dict[str, Any]) -> dict[str, Any] | None:
        names = folder.names()
        if not names:
            return None
        if RECORD not in names:
            raise InputError(
                f"{folder} holds other files, such as {names[0]}. Choose an empty folder."
            )
        record = cls.open(folder).record
        changed = [key for key, value in identity(spec).items() if record["spec"].get(key) != value]
        if changed:
            raise InputError(
                f"{folder} holds a run with another `{changed[0]}`. Choose an empty folder."
            )
        return record

    def update(self, **fields: Any) -> None:
        self.record |= fields
        write_versioned(self.folder / RECORD, "run", self.record)

    def conclude(self, result: dict[str, Any]) -> dict[str, Any]:
        """Keep the job's result in the record, and hand it on."""
        self.update(result=result)
        return result

    @property
    def spec(self) -> dict[str, Any]:
        return dict(self.record["spec"])

    @property
    def metrics(self) -> Location:
        return self.folder / "metrics.json"

    @property
    def predictions(self) -> Location:
        return self.folder / "predictions.parquet"

    @property
    def examples(self) -> Location:
        return self.folder / "examples.parquet"

    @property
    def report(self) -> Location:
        return self.folder / "report.html"

    @property
    def models(self) -> Location:
        return self.folder / "models"

    @property
    def ray_log(self) -> Location:
        return self.folder / "logs" / "ray.log"
