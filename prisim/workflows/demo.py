"""The whole product, small, with no configuration."""

from pathlib import Path

from prisim.storage.location import Location
from prisim.workflows.catalogue import read_job
from prisim.workflows.job import Result

SPECS = Path(__file__).parent


def run_demo(out: str | None) -> Result:
    """The experiment, and then a clustering run in its folder `clustering`."""
    experiment = read_job(SPECS / "demo.yaml").run(out)
    folder = Location.of(experiment["out"]) / "clustering"
    clustering = read_job(SPECS / "demo_clustering.yaml").run(str(folder))
    return experiment | {
        "pulses_clustered": clustering["n_points"],
        **{name: clustering[name] for name in ("n_clusters", "lambda", "v_measure")},
        "clustering_report": clustering["report"],
    }
