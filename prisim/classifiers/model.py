"""A trained classifier, stored as safetensors and JSON."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import safetensors.torch
import torch

from prisim.classifiers.catalogue import AnyClassifier
from prisim.classifiers.hardware import autocast
from prisim.classifiers.interface import Classifier, Network
from prisim.errors import InputError
from prisim.evaluation.classes import Classes
from prisim.pulses.sequences import UNKNOWN, Sequences
from prisim.spec import Spec
from prisim.storage.location import Location
from prisim.storage.versions import read_versioned, write_versioned

CARD = "model.json"
WEIGHTS = "weights.safetensors"


class Epoch(Spec):
    epoch: int
    train_loss: float
    train_accuracy: float
    """Measured during the epoch, so with dropout on."""
    validation_loss: float
    validation_accuracy: float
    seconds: float

    @property
    def merit(self) -> tuple[float, float]:
        return self.validation_accuracy, -self.validation_loss


class Card(Spec):
    classifier: AnyClassifier
    classes: Classes
    trained_on: dict[str, Any]
    """The training set's recipe."""
    lengths: tuple[int, int]
    """The fewest and the most intervals in a training sequence."""
    history: tuple[Epoch, ...]
    hardware: str

    @property
    def best(self) -> Epoch:
        """The epoch whose weights were kept."""
        return max(self.history, key=lambda epoch: epoch.merit)


def logits_of(
    module: torch.nn.Module, classifier: Classifier, features: torch.Tensor
) -> torch.Tensor:
    module.eval()
    mixed = isinstance(classifier, Network) and classifier.mixed_precision
    size = 4096 if features.is_cuda else classifier.cpu_batch_size
    with torch.inference_mode(), autocast(features.device, mixed):
        return torch.cat([module(batch) for batch in features.split(size)]).float()


def portable(state: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """A copy that safetensors can store, and any device can load."""
    return {
        name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in state.items()
    }


def save_model(folder: Location, card: Card, state: dict[str, torch.Tensor]) -> None:
    weights = safetensors.torch.save(portable(state))
    (folder / WEIGHTS).write(weights)
    # The card goes last: a folder that has one is a whole model.
    fields = card.plain() | {"weights_sha256": hashlib.sha256(weights).hexdigest()}
    write_versioned(folder / CARD, "model", fields)


def _read_card_file(folder: Location) -> tuple[Card, str | None]:
    fields = read_versioned(folder / CARD, "model")
    checksum = fields.pop("weights_sha256", None)
    card = Card.parse(fields, str(folder / CARD))
    if "file" in card.trained_on and (capitals := UNKNOWN.upper()) in card.classes:
        # Models of 0.1.0 name this class of a user's file in capitals.
        card = card.model_copy(update={"classes": card.classes | {capitals: (capitals, UNKNOWN)}})
    return card, checksum


def read_card(folder: Location) -> Card:
    return _read_card_file(folder)[0]


def weights_checksum(folder: Location) -> str | None:
    return read_versioned(folder / CARD, "model").get("weights_sha256")


def copy_model(source: Location, target: Location) -> None:
    for name in (WEIGHTS, CARD):
        (target / name).write((source / name).read())


@dataclass(frozen=True)
class Model:
    card: Card
    module: torch.nn.Module
    device: torch.device

    @classmethod
    def open(cls, folder: Location, device: str = "cpu") -> "Model":
        (card, checksum), weights = _read_card_file(folder), bytes((folder / WEIGHTS).read())
        if hashlib.sha256(weights).hexdigest() != checksum:
            raise InputError(f"{folder / WEIGHTS} is damaged: its checksum differs from {CARD}'s.")
        # Building draws initial weights, which must not disturb the caller's random numbers.
        with torch.random.fork_rng(devices=[]):
            module = card.classifier.build(len(card.classes))
        module.load_state_dict(safetensors.torch.load(weights))
        return cls(card, module.to(device), torch.device(device))

    def probabilities(self, sequences: Sequences) -> np.ndarray:
        """Sequences × classes, in the order of `card.classes`."""
        features = torch.from_numpy(self.card.classifier.features(sequences)).to(self.device)
        return logits_of(self.module, self.card.classifier, features).softmax(1).cpu().numpy()
