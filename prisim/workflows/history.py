"""Questions about stored runs."""

from collections.abc import Iterator
from typing import Any

from prisim.errors import InputError
from prisim.runs.places import storage_root
from prisim.runs.run import RECORD, Run
from prisim.runs.series import Night, Series
from prisim.storage.location import Location
from prisim.workflows.catalogue import parse_job
from prisim.workflows.job import Result


def finished_run(place: str) -> Run:
    run = Run.open(Location.of(place))
    if run.record["status"] != "done":
        raise InputError(f"{run.folder} is unfinished. Run its job again with --out {place}.")
    return run


def redraw_report(place: str) -> Result:
    series = Series(Location.of(place))
    if series.nights():
        from prisim.report.nightly import write_history_page

        write_history_page(series)
        return {"report": str(series.page)}
    run = finished_run(place)
    parse_job(run.spec, str(run.folder / RECORD)).write_report(run)
    return {"report": str(run.report)}


def list_runs(folder: str | None) -> list[dict[str, Any]]:
    root = Location.of(folder) if folder else storage_root()
    if not root.exists():
        raise InputError(f"There is no folder {root}.")
    rows = [_row(run, root) for run in _runs_in(root, nested=True)]
    return sorted(rows, key=lambda row: row["started"])


def _runs_in(folder: Location, nested: bool) -> Iterator[tuple[Run, str | None]]:
    """Each run, with its night's decision. Only folders that prisim makes are searched deeply."""
    if (folder / RECORD).exists():
        yield Run.open(folder), None
    elif Series(folder).runs.exists():
        series = Series(folder)
        champion = series.champion()
        decisions = {night.name: _describe(night, champion) for night in series.nights()}
        for night in series.runs.folders():
            yield from ((run, decisions.get(night.name)) for run, _ in _runs_in(night, False))
    elif nested:
        for child in folder.folders():
            yield from _runs_in(child, nested=child.name in ("runs", "nightly"))


def _describe(night: Night, champion: str | None) -> str:
    marks = {
        night.decision: True,
        "champion": night.name == champion,
        "regression": night.regressed,
    }
    return ", ".join(mark for mark, holds in marks.items() if holds)


def _row(found: tuple[Run, str | None], root: Location) -> dict[str, Any]:
    run, decision = found
    scored = [
        c for c in run.record.get("result", {}).get("classifiers", []) if "test_accuracy" in c
    ]
    return {
        "run": run.folder.uri.removeprefix(f"{root}/"),
        "kind": run.spec["kind"],
        "started": run.record["started"][:19],
        "status": run.status,
        "test_accuracy": {each["classifier"]: each["test_accuracy"] for each in scored},
        "decision": decision,
        "out": str(run.folder),
    }
