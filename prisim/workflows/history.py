"""Questions about stored runs."""

from prisim.data.storage import Location
from prisim.errors import InputError
from prisim.runs.run import RECORD, Run
from prisim.workflows.catalogue import parse_job
from prisim.workflows.job import Result


def _finished(place: str) -> Run:
    run = Run.open(Location.of(place))
    if run.record["status"] != "done":
        raise InputError(f"{run.folder} is unfinished. Run its job again with --out {place}.")
    return run


def redraw_report(place: str) -> Result:
    run = _finished(place)
    parse_job(run.spec, str(run.folder / RECORD)).write_report(run)
    return {"report": str(run.report)}
