"""Commands that look back at stored runs."""

from typing import Annotated

from typer import Argument

from prisim.cli.options import AsJson
from prisim.cli.output import print_result


def report(run: Annotated[str, Argument(metavar="RUN")], as_json: AsJson = False) -> None:
    """Draw a run's report again, from what its folder holds."""
    from prisim.workflows.history import redraw_report

    print_result(redraw_report(run), as_json)
