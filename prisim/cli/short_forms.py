"""Commands that build a job's spec from a few options, and run it."""

from collections.abc import Callable
from dataclasses import asdict
from functools import update_wrapper
from inspect import Signature, signature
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
from prisim.cli.pulse_options import reads_pulses
from prisim.errors import InputError
from prisim.pulses.layout import BY_NAME, PulseLayout

DEFAULT_SPACE = (
    "dropout=[0.3, 0.5, 0.7]",
    "filters=[[16, 16, 8, 8, 4, 4, 4, 4], [32, 32, 16, 16, 8, 8, 4, 4]]",
)

Fields = dict[str, Any]
Epochs = Annotated[int | None, Option(help="Passes over the training set.")]
DataFile = Annotated[
    str | None,
    Option("--data", metavar="FILE", help="Your labelled table, instead of a scenario."),
]


def _given(fields: Fields) -> Fields:
    """Drop the options that were left out, so that the spec's own defaults apply."""
    return {
        key: _given(value) if isinstance(value, dict) else value
        for key, value in fields.items()
        if value is not None
    }


def _labelled_data(
    scenario: str | None, file: str | None, layout: PulseLayout, seed: int | None
) -> Fields:
    if layout != BY_NAME and file is None:
        raise InputError("The options for columns and units describe a file: give it with --data.")
    columns = _given(asdict(layout)) or None
    return {"scenario": scenario, "file": file, "layout": columns, "seed": seed}


def _short_form(build: Callable[..., Fields]) -> Callable[..., None]:
    """The command that runs the job whose fields `build` gives, with the options of every job."""

    def command(
        *,
        settings: Settings = None,
        out: Out = None,
        address: Address = None,
        dry_run: DryRun = False,
        as_json: AsJson = False,
        **own: Any,
    ) -> None:
        from prisim.workflows.catalogue import parse_job

        fields = {"name": build.__name__} | _given(build(**own))
        job = parse_job(fields, f"prisim {build.__name__}", settings or ())
        run_and_print(job, out, address, as_json, dry_run)

    *shared, _ = signature(command).parameters.values()
    options = Signature([*signature(build).parameters.values(), *shared])
    update_wrapper(command, build, assigned=("__name__", "__doc__"))
    command.__annotations__ |= build.__annotations__
    command.__signature__ = options  # type: ignore[attr-defined]
    return command


@_short_form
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
) -> Fields:
    """Write a labelled data set: Parquet shards and a manifest."""
    data = {
        "scenario": scenario or "paper",
        "per_class": per_class,
        "scenes": scenes,
        "seed": seed,
        "split": split,
        "with_pulses": with_pulses,
    }
    return {"kind": "simulation", "data": data, "resources": {"workers": workers}}


@reads_pulses
@_short_form
def train(
    classifier: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="cnn (the default), prinet, tnn, ifnn, sdt or module:Class. May be repeated.",
        ),
    ] = None,
    scenario: Scenario = None,
    data_file: DataFile = None,
    per_class: PerClass = None,
    epochs: Epochs = None,
    seed: Seed = None,
    workers: Workers = None,
    *,
    layout: PulseLayout,
) -> Fields:
    """Simulate, train classifiers, and keep each one's best epoch on validation data."""
    return {
        "kind": "experiment",
        "evaluate": False,
        "data": _labelled_data(scenario, data_file, layout, seed) | {"train_per_class": per_class},
        "classifiers": classifier or ["cnn"],
        "training": {"epochs": epochs},
        "resources": {"train_workers": workers},
    }


@reads_pulses
@_short_form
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
    *,
    layout: PulseLayout,
) -> Fields:
    """Search a network's fields with early stopping, and evaluate the winner."""
    from prisim.spec import read_setting

    space = dict(map(read_setting, over or DEFAULT_SPACE))
    return {
        "kind": "sweep",
        "data": _labelled_data(scenario, data_file, layout, seed) | {"train_per_class": per_class},
        "classifier": {"name": classifier, "epochs": epochs},
        "search": {"space": space, "method": "random" if trials else "grid", "trials": trials},
        "resources": {"train_workers": workers},
    }


@reads_pulses
@_short_form
def evaluate(
    model: Annotated[
        list[str] | None,
        Option(metavar="RUN", help="A run, one of its models, or prinet. May be repeated."),
    ] = None,
    scenario: Annotated[
        str | None,
        Option(metavar="NAME", help="Default: what the model was trained on; to sort, mixture."),
    ] = None,
    data_file: Annotated[
        str | None,
        Option("--data", metavar="PATH", help="Your labelled data, instead of a scenario."),
    ] = None,
    per_class: PerClass = None,
    scenes: Annotated[int | None, Option(help="Scenes to sort. Default: 50.")] = None,
    seed: Seed = None,
    workers: Workers = None,
    *,
    layout: PulseLayout,
) -> Fields:
    """Score trained models, or with no --model the sorting of pulses, and write a report.

    Sorting is scored on a mixture, simulated or stored, or on labelled files of pulses.
    """
    resources = {"workers": workers}
    if model:
        if scenes is not None:
            raise InputError("--scenes is for sorting: leave out --model.")
        sizes = {"test_per_class": per_class, "band_per_class": per_class}
        data = _labelled_data(scenario, data_file, layout, seed) | sizes
        return {"kind": "evaluation", "models": model, "data": data, "resources": resources}
    simulated = _given({"scenario": scenario, "scenes": scenes, "seed": seed})
    if per_class is not None or bool(simulated) == bool(data_file):
        raise InputError(
            "Give --model to score a classifier. To score sorting, give either --data PATH "
            "or --scenario mixture, whose size is --scenes."
        )
    source = data_file or simulated
    return {"kind": "sorting", "data": source, "layout": layout, "resources": resources}
