"""Commands that run a whole job."""

import sys
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from prisim.cli.options import Address, AsJson, DryRun, Out, Settings
from prisim.cli.output import print_json, print_result

if TYPE_CHECKING:
    from prisim.workflows.job import Job

JobFile = Annotated[str, Argument(metavar="JOB.yaml", help="A job spec, such as jobs/smoke.yaml.")]


def run_and_print(
    job: "Job", out: str | None, address: str | None, as_json: bool, dry_run: bool = False
) -> None:
    if not dry_run:
        # Libraries print now and then, and standard output is for the result alone.
        with redirect_stdout(sys.stderr):
            result = job.run(out, address)
        print_result(result, as_json)
    elif as_json:
        print_json({"plan": job.plan(), "out": str(job.folder(out)), "spec": job.plain()})
    else:
        for number, step in enumerate([*job.plan(), f"Write to {job.folder(out)}"], 1):
            print(f"{number}. {step}")


def run(
    file: JobFile,
    settings: Settings = None,
    out: Out = None,
    address: Address = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run any job from its spec."""
    from prisim.workflows.catalogue import read_job

    run_and_print(read_job(file, settings or ()), out, address, as_json, dry_run)


def demo(out: Out = None, as_json: AsJson = False) -> None:
    """Run the whole job, small, and print where its report is."""
    from prisim.workflows.demo import run_demo

    with redirect_stdout(sys.stderr):
        result = run_demo(out)
    print_result(result, as_json)


def submit(
    file: JobFile,
    address: Annotated[str, Option(metavar="URL", help="The Ray dashboard, http://HOST:8265.")],
    settings: Settings = None,
    out: Out = None,
    detach: Annotated[bool, Option("--detach", help="Return once the job is submitted.")] = False,
    as_json: AsJson = False,
) -> None:
    """Send a job and its code to a Ray cluster, follow its log, and exit as it does."""
    from prisim.workflows.catalogue import read_job
    from prisim.workflows.submission import submit_job

    result = submit_job(read_job(file, settings or ()), address, out, detach)
    print_result(result, as_json)
    raise Exit(result["exit_status"])
