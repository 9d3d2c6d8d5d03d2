"""Commands that build a job's spec from a few options, and run it."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Option

from prisim.cli.jobs import Running
from prisim.cli.options import Workers
from prisim.errors import InputError
from prisim.pulses.layout import BY_NAME, PulseLayout

DEFAULT_SPACE = (
    "dropout=[0.3, 0.5, 0.7]",
    "filters=[[16, 16, 8, 8, 4, 4, 4, 4], [32, 32, 16, 16, 8, 8, 4, 4]]",
)

Fields = dict[str, Any]
Scenario = Annotated[
    str | None,
    Option(metavar="NAME", help="paper (the default), field, mixture, … or a YAML file."),
]
PerClass = Annotated[int | None, Option(help="Sequences of each modulation.")]
Seed = Annotated[int | None, Option(help="The seed of the data. Default: 0.")]
DataFile = Annotated[
    str | None, Option("--data", metavar="PATH", help="Your labelled data, instead of a scenario.")
]


@dataclass(frozen=True)
class Learning:
    scenario: Scenario = None
    data_file: DataFile = None
    per_class: PerClass = None
    epochs: Annotated[int | None, Option(help="Passes over the training set.")] = None
    seed: Seed = None
    workers: Workers = None

    def to_fields(self, layout: PulseLayout) -> Fields:
        data = _labelled_data(self.scenario, self.data_file, layout, self.seed)
        size, resources = {"train_per_class": self.per_class}, {"train_workers": self.workers}
        return {"data": data | size, "resources": resources}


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


def _start(running: Running, command: str, kind: str, **fields: Any) -> None:
    running.start({"name": command, "kind": kind} | _given(fields), f"prisim {command}")


def simulate(
    running: Running,
    scenario: Scenario = None,
    per_class: PerClass = None,
    scenes: Annotated[int | None, Option(help="The size of a mixture.")] = None,
    seed: Seed = None,
    split: Annotated[str | None, Option(help="Splits share no draws. Default: train.")] = None,
    with_pulses: Annotated[
        bool, Option("--with-pulses", help="Also store arrival times and spurious flags.")
    ] = False,
    workers: Workers = None,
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
    _start(running, "simulate", "simulation", data=data, resources={"workers": workers})


def train(
    running: Running,
    learning: Learning,
    layout: PulseLayout,
    classifier: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="cnn (the default), prinet, tnn, ifnn, sdt or module:Class. May be repeated.",
        ),
    ] = None,
) -> None:
    """Simulate, train classifiers, and keep each one's best epoch on validation data."""
    own = {"classifiers": classifier or ["cnn"], "training": {"epochs": learning.epochs}}
    _start(running, "train", "experiment", evaluate=False, **own, **learning.to_fields(layout))


def sweep(
    running: Running,
    learning: Learning,
    layout: PulseLayout,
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
) -> None:
    """Search a network's fields with early stopping, and evaluate the winner."""
    from prisim.spec import read_setting

    space = dict(map(read_setting, over or DEFAULT_SPACE))
    search = {"space": space, "method": "random" if trials else "grid", "trials": trials}
    own = {"classifier": {"name": classifier, "epochs": learning.epochs}, "search": search}
    _start(running, "sweep", "sweep", **own, **learning.to_fields(layout))


def evaluate(
    running: Running,
    model: Annotated[
        list[str] | None,
        Option(metavar="RUN", help="A run, one of its models, or prinet. May be repeated."),
    ] = None,
    scenario: Annotated[
        str | None,
        Option(metavar="NAME", help="Default: what the model was trained on; to sort, mixture."),
    ] = None,
    data_file: DataFile = None,
    per_class: PerClass = None,
    scenes: Annotated[int | None, Option(help="Scenes to sort. Default: 50.")] = None,
    seed: Seed = None,
    workers: Workers = None,
    layout: PulseLayout = BY_NAME,
) -> None:
    """Score trained models, or with no --model the sorting of pulses, and write a report.

    Sorting is scored on a mixture, simulated or stored, or on labelled files of pulses.
    """
    resources = {"workers": workers}
    if model:
        if scenes is not None:
            raise InputError("--scenes is for sorting: leave out --model.")
        sizes = {"test_per_class": per_class, "band_per_class": per_class}
        data = _labelled_data(scenario, data_file, layout, seed) | sizes
        _start(running, "evaluate", "evaluation", models=model, data=data, resources=resources)
        return
    simulated = _given({"scenario": scenario, "scenes": scenes, "seed": seed})
    if per_class is not None or bool(simulated) == bool(data_file):
        raise InputError(
            "Give --model to score a classifier. To score sorting, give either --data PATH "
            "or --scenario mixture, whose size is --scenes."
        )
    source = data_file or simulated
    _start(running, "evaluate", "sorting", data=source, layout=asdict(layout), resources=resources)
