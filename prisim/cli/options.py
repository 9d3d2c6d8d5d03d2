"""Options that several commands share."""

from typing import Annotated

from typer import Argument, Option

Out = Annotated[
    str | None,
    Option(metavar="DIR", help="A folder or s3:// address. Run again with the same one to resume."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a field of the spec, such as data.seed=3."),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
ModelRun = Annotated[
    str | None, Option(metavar="RUN", help="A run, or one of its models. Default: prinet.")
]
PulsePath = Annotated[
    str, Argument(metavar="FILE", help="Pulses as text, Parquet, HDF5, .npy, .npz or .mat.")
]
Workers = Annotated[int | None, Option(help="Ray workers. Default: fitted to the machines.")]
