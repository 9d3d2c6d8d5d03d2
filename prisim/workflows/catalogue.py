"""The kinds of job, and reading one from a file."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from prisim.errors import InputError, unknown_name
from prisim.spec import read_setting, read_yaml, with_value
from prisim.workflows.job import Job

# By import path, so that a job loads only the libraries that it uses.
KINDS = {
    "simulation": "prisim.workflows.simulation:SimulationJob",
    "experiment": "prisim.workflows.classifying.experiment:ExperimentJob",
    "evaluation": "prisim.workflows.classifying.evaluation:EvaluationJob",
    "sweep": "prisim.workflows.classifying.sweep:SweepJob",
    "nightly": "prisim.workflows.classifying.nightly:NightlyJob",
    "clustering": "prisim.workflows.clustering.clustering:ClusteringJob",
    "distances": "prisim.workflows.clustering.distances:DistancesJob",
    "analysis": "prisim.workflows.emitters.analysis:AnalysisJob",
    "sorting": "prisim.workflows.emitters.sorting:SortingJob",
    "identification": "prisim.workflows.emitters.identification:IdentificationJob",
}


def parse_job(fields: dict[str, Any], source: str, settings: Sequence[str] = ()) -> Job:
    """The job that `fields` describe, after each `key=value` of `settings`."""
    for setting in settings:
        fields = with_value(fields, *read_setting(setting))
    kind = fields.get("kind")
    if not isinstance(kind, str) or kind not in KINDS:
        raise InputError(f"{source}: {unknown_name('kind', kind, KINDS)}")
    job: type[Job] = resolve_name(KINDS[kind])
    return job.parse(fields, source)


def read_fields(file: str | Path) -> dict[str, Any]:
    return {"name": Path(file).stem[:60]} | read_yaml(file)


def read_job(file: str | Path, settings: Sequence[str] = ()) -> Job:
    return parse_job(read_fields(file), str(file), settings)
