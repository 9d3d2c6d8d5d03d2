"""Commands that build a job's spec from a few options, and run it."""

from typing import Annotated, Any

from typer import Option

from prisim.cli.jobs import run_and_print
from prisim.cli.options import (
    Address,
    AsJson,
    DryRun,
    Out,
    PerClass,
    Scenario,
    Seed,
    Settings,
    Workers,
)

DEFAULT_SPACE = (
    "dropout=[0.3, 0.5, 0.7]",
    "filters=[[16, 16, 8, 8, 4, 4, 4, 4], [32, 32, 16, 16, 8, 8, 4, 4]]",
)

Epochs = Annotated[int | None, Option(help="Passes over the training set.")]
DataFile = Annotated[
    str | None,
    Option("--data", metavar="FILE", help="Your labelled Parquet, instead of a scenario."),
]


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    """Drop the options that were left out, so that the spec's own defaults apply."""
    return {
        key: _given(value) if isinstance(value, dict) else value
        for key, value in fields.items()
        if value is not None
    }


def _run(command: str, fields: dict[str, Any], settings: list[str] | None, *how: Any) -> None:
    from prisim.workflows.catalogue import parse_job

    job = parse_job({"name": command} | _given(fields), f"prisim {command}", settings or ())
    run_and_print(job, *how)


def simulate(
    scenario: Scenario = None,
    per_class: PerClass = None,
    scenes: Annotated[int | None, Option(help="The size of a mixture.")] = None,
    seed: Seed = None,
    split: Annotated[str | None, Option(help="Splits share no draws. Default: train.")] = None,
    with_pulses: Annotated[
        bool, Option("--with-pulses", help="Also store arrival times and spurious flags.")
    ] = False,
    workers: Workers = None,
    settings: Settings = None,
    out: Out = None,
    address: Address = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Write a labelled data set: Parquet shards and a manifest."""
    data = {
        "scenario": scenario or "paper",
        "per_class": per_class,
        "scenes": scenes,
        "seed": seed,
        "split": split,
        "with_pulses": with_pulses,
    }
    fields = {"kind": "simulation", "data": data, "resources": {"workers": workers}}
    _run("simulate", fields, settings, out, address, as_json, dry_run)


def train(
    classifier: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="cnn (the default), tnn, ifnn, sdt or module:Class. May be repeated.",
        ),
    ] = None,
    scenario: Scenario = None,
    data_file: DataFile = None,
    per_class: PerClass = None,
    epochs: Epochs = None,
    seed: Seed = None,
    workers: Workers = None,
    settings: Settings = None,
    out: Out = None,
    address: Address = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Simulate, train classifiers, and keep each one's best epoch on validation data."""
    fields = {
        "kind": "experiment",
        "evaluate": False,
        "data": {
            "scenario": scenario,
            "file": data_file,
            "train_per_class": per_class,
            "seed": seed,
        },
        "classifiers": classifier or ["cnn"],
        "training": {"epochs": epochs},
        "resources": {"train_workers": workers},
    }
    _run("train", fields, settings, out, address, as_json, dry_run)


def sweep(
    over: Annotated[
        list[str] | None,
        Option(
            metavar="FIELD=VALUES",
            help="Such as 'dropout=[0.3, 0.5]' or 'learning_rate={log_uniform: [1e-4, 1e-2]}'. "
            "May be repeated. Default: cnn's dropout and filters.",
        ),
    ] = None,
    trials: Annotated[int | None, Option(help="Draw this many at random. Default: a grid.")] = None,
    classifier: Annotated[str, Option(metavar="NAME", help="The network.")] = "cnn",
    scenario: Scenario = None,
    data_file: DataFile = None,
    per_class: PerClass = None,
    epochs: Epochs = None,
    seed: Seed = None,
    workers: Workers = None,
    settings: Settings = None,
    out: Out = None,
    address: Address = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Search a network's fields with early stopping, and evaluate the winner."""
    from prisim.spec import read_setting

    space = dict(map(read_setting, over or DEFAULT_SPACE))
    fields = {
        "kind": "sweep",
        "data": {
            "scenario": scenario,
            "file": data_file,
            "train_per_class": per_class,
            "seed": seed,
        },
        "classifier": {"name": classifier, "epochs": epochs},
        "search": {"space": space, "method": "random" if trials else "grid", "trials": trials},
        "resources": {"train_workers": workers},
    }
    _run("sweep", fields, settings, out, address, as_json, dry_run)


def evaluate(
    model: Annotated[
        list[str], Option(metavar="RUN", help="A run, or one of its models. May be repeated.")
    ],
    scenario: Annotated[
        str | None, Option(metavar="NAME", help="Default: what the model was trained on.")
    ] = None,
    data_file: DataFile = None,
    per_class: PerClass = None,
    seed: Seed = None,
    workers: Workers = None,
    settings: Settings = None,
    out: Out = None,
    address: Address = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Score trained models overall and per noise band, and write a report."""
    data = {
        "scenario": scenario,
        "file": data_file,
        "test_per_class": per_class,
        "band_per_class": per_class,
        "seed": seed,
    }
    fields = {
        "kind": "evaluation",
        "models": model,
        "data": data,
        "resources": {"workers": workers},
    }
    _run("evaluate", fields, settings, out, address, as_json, dry_run)
