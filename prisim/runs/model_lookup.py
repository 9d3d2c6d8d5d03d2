"""Which models a place that the user names stands for."""

import os
from functools import cache
from importlib.resources import files

from prisim.classifiers.model import CARD, Card, Model, read_card
from prisim.errors import InputError
from prisim.runs.places import input_place
from prisim.runs.run import RECORD, Run
from prisim.runs.series import Series
from prisim.storage.location import Location

SHIPPED = Location.of(str(files("prisim.classifiers.prinet") / "shipped"))


def model_place(name: str | os.PathLike[str] | None) -> Location:
    """`prinet`, unless a folder has that name, stands for the shipped model."""
    if name is None or (name == "prinet" and not os.path.exists(name)):
        return SHIPPED
    return input_place(os.fspath(name))


def models_in(place: Location) -> dict[Location, Card]:
    """A model's folder: that model. A run: all of its models. A nightly series: its champion."""
    if (place / CARD).exists():
        return {place: read_card(place)}
    if champion := Series(place).champion():
        return models_in(Series(place).model(champion))
    if not (place / RECORD).exists():
        raise InputError(f"{place} is neither a run nor a model: it has no {RECORD} or {CARD}.")
    models = Run.open(place).models
    folders = [models / name for name in models.names() if (models / name / CARD).exists()]
    if not folders:
        raise InputError(f"The run {place} has no trained model.")
    return {folder: read_card(folder) for folder in folders}


def find_run_of(model: Location) -> Run | None:
    """The run whose `models` or `trials` hold the model, if it has not been moved."""
    folder = model.parent.parent
    in_run = model.parent.name in ("models", "trials") and (folder / RECORD).exists()
    return Run.open(folder) if in_run else None


def best_model_in(place: Location) -> Location:
    """Of the models with the most classes, the best on validation data."""
    cards = models_in(place)
    return max(cards, key=lambda folder: (len(cards[folder].classes), cards[folder].best.merit))


def open_model(place: str | os.PathLike[str] | None) -> Model:
    folder = model_place(place)
    return _shipped_model() if folder is SHIPPED else Model.open(best_model_in(folder))


@cache
def _shipped_model() -> Model:
    return Model.open(SHIPPED)
