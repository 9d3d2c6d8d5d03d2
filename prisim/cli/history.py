"""Commands that look back at stored runs."""

from typing import Annotated

from typer import Argument

from prisim.cli.options import AsJson
from prisim.cli.output import print_json, print_result, print_table


def report(run: Annotated[str, Argument(metavar="RUN")], as_json: AsJson = False) -> None:
    """Draw a run's report or a series' history page again, from what its folder holds."""
    from prisim.workflows.history import redraw_report

    print_result(redraw_report(run), as_json)


def runs(
    folder: Annotated[
        str | None,
        Argument(metavar="[DIR]", help="Default: PRISIM_STORAGE, or the current folder."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List the runs and nightly series in a folder, oldest first."""
    from prisim.workflows.history import list_runs

    rows = list_runs(folder)
    if as_json:
        print_json(rows)
    elif rows:
        print_table([{key: value for key, value in row.items() if key != "out"} for row in rows])
    else:
        print("No runs.")


def compare(
    first: Annotated[str, Argument(metavar="RUN")],
    second: Annotated[str, Argument(metavar="RUN")],
    as_json: AsJson = False,
) -> None:
    """Test whether two runs' classifiers differ in accuracy, and show how their specs differ."""
    from prisim.workflows.classifying.comparison import compare_runs

    print_result(compare_runs(first, second), as_json)
