"""The command for a user's own pulse file."""

from typing import Annotated

from typer import Argument, Option

from prisim.cli.options import AsJson
from prisim.cli.output import print_json, print_table


def classify(
    file: Annotated[str, Argument(metavar="FILE", help="CSV or Parquet with a toa_us column.")],
    model: Annotated[str, Option(metavar="RUN", help="A run, or one of its models.")],
    as_json: AsJson = False,
) -> None:
    """Name the PRI modulation of a recording, or of each sequence_id in it."""
    from prisim.data.pulse_files import read_sequences

    sequences = read_sequences(file)
    from prisim.api.classification import classify_named

    rows = classify_named(sequences, model).to_dicts()
    named = [{"sequence": name} | row for name, row in zip(sequences, rows, strict=True)]
    (print_json if as_json else print_table)(named)
