"""Commands that run a whole job."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Argument, Exit, Option

from prisim.cli.options import AsJson, Out, Settings
from prisim.cli.output import print_json, print_result

JobFile = Annotated[str, Argument(metavar="JOB.yaml", help="A job spec, such as jobs/smoke.yaml.")]


@dataclass(frozen=True)
class Running:
    """The options of every command that runs a job."""

    settings: Settings = None
    out: Out = None
    address: Annotated[
        str | None,
        Option(
            metavar="HOST:PORT", help="Join this Ray cluster instead of starting a private one."
        ),
    ] = None
    dry_run: Annotated[bool, Option("--dry-run", help="Check the spec and print the plan.")] = False
    as_json: AsJson = False

    def start(self, fields: dict[str, Any], source: str) -> None:
        from prisim.workflows.catalogue import parse_job

        job = parse_job(fields, source, self.settings or ())
        if not self.dry_run:
            # Libraries print now and then, and standard output is for the result alone.
            with redirect_stdout(sys.stderr):
                result = job.run(self.out, self.address)
            print_result(result, self.as_json)
        elif self.as_json:
            print_json({"plan": job.plan(), "out": str(job.folder(self.out)), "spec": job.plain()})
        else:
            for number, step in enumerate([*job.plan(), f"Write to {job.folder(self.out)}"], 1):
                print(f"{number}. {step}")


def run(file: JobFile, running: Running) -> None:
    """Run any job from its spec."""
    from prisim.workflows.catalogue import read_fields

    running.start(read_fields(file), file)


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
