"""Options that several commands share."""

from typing import Annotated

from typer import Option

Out = Annotated[
    str | None,
    Option(metavar="DIR", help="A folder or s3:// address. Run again with the same one to resume."),
]
Address = Annotated[
    str | None,
    Option(metavar="HOST:PORT", help="Join this Ray cluster instead of starting a private one."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change a field of the spec, such as data.seed=3."),
]
AsJson = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
DryRun = Annotated[bool, Option("--dry-run", help="Check the spec and print the plan.")]
ModelRun = Annotated[
    str | None, Option(metavar="RUN", help="A run, or one of its models. Default: prinet.")
]
Scenario = Annotated[
    str | None,
    Option(metavar="NAME", help="paper (the default), field, mixture, … or a YAML file."),
]
PerClass = Annotated[int | None, Option(help="Sequences of each modulation.")]
Seed = Annotated[int | None, Option(help="The seed of the data. Default: 0.")]
Workers = Annotated[int | None, Option(help="Ray workers. Default: fitted to the machines.")]
