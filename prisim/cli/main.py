"""The `prisim` command. Commands import their work when called, which keeps `--help` quick."""

import atexit
import gc
import logging
import sys
from typing import Annotated

import typer

import prisim
from prisim.cli import analyze, classify, cluster, history, inspection, jobs, library, short_forms
from prisim.cli.option_groups import expand_groups
from prisim.errors import InputError, JobError, logger

app = typer.Typer(
    help="Simulate, classify and cluster radar pulse trains, on one machine or a Ray cluster.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

for command in (
    jobs.demo,
    jobs.run,
    jobs.submit,
    short_forms.simulate,
    short_forms.train,
    short_forms.sweep,
    short_forms.evaluate,
    inspection.inspect,
    classify.classify,
    analyze.analyze,
    library.enroll,
    library.identify,
    library.emitters,
    library.forget,
    cluster.cluster,
    history.runs,
    history.report,
    history.compare,
):
    app.command()(expand_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(prisim.__version__)
        raise typer.Exit


@app.callback()
def _global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Show a traceback on errors.")] = False,
) -> None:
    """Declared for the help; `main` takes --debug from anywhere on the line."""


def main() -> None:
    # Importing torch or Numba makes a million lasting objects. Searching them for garbage, as they
    # load and again on exit, would take much of a short command's time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    arguments = [argument for argument in sys.argv[1:] if argument != "--debug"]
    logger.handlers = [logging.StreamHandler(sys.stderr)]
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        app(arguments, prog_name="prisim")
    except Exception as error:
        if "--debug" in sys.argv:
            raise
        if isinstance(error, MemoryError):
            error = JobError("Out of memory. Use a smaller input, or a larger machine.")
        expected = isinstance(error, InputError | JobError)
        last_line = str(error).strip().rpartition("\n")[2]
        message = (
            error if expected else f"{type(error).__name__}: {last_line} (--debug shows where)"
        )
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
