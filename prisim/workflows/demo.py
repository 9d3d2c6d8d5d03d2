"""The whole product, small, with no configuration."""

from pathlib import Path

from prisim.workflows.catalogue import read_job
from prisim.workflows.job import Result


def run_demo(out: str | None) -> Result:
    return read_job(Path(__file__).with_suffix(".yaml")).run(out)
