"""From data sets to a stored model, for any classifier, with or without Ray."""

import time
from dataclasses import dataclass
from typing import Any

import torch

from prisim.classifiers.hardware import half_precision
from prisim.classifiers.interface import Classifier, Fitted, Network
from prisim.classifiers.model import CARD, Card, Epoch, save_model
from prisim.errors import InputError
from prisim.evaluation.classes import Classes
from prisim.simulation.sequence_scenario import SequenceScenario
from prisim.storage.dataset import Dataset
from prisim.storage.location import Location
from prisim.training.examples import Batch, Examples
from prisim.training.loop import GoOn, score, train_network
from prisim.training.replica import Replica

ALONE = Replica()


def _to_the_end(epoch: Epoch) -> bool:
    return True


@dataclass(frozen=True)
class TrainingTask:
    classifier: Classifier
    train: Dataset
    validation: Dataset
    folder: Location
    go_on: GoOn = _to_the_end

    @property
    def finished(self) -> bool:
        return (self.folder / CARD).exists()

    @property
    def classes(self) -> Classes:
        return self.classifier.classes_among(self.train.modulations)

    def examples(self, replica: Replica, batch_size: int) -> tuple[Examples, Examples]:
        return (
            Examples(self.train, self.classifier, self.classes, replica, batch_size),
            Examples(self.validation, self.classifier, self.classes, replica, batch_size),
        )


def require_divisible(classifier: Classifier, rows: int, workers: int) -> None:
    """Batch norm needs two rows on each worker."""
    if isinstance(classifier, Network) and min(classifier.batch_size, rows) < 2 * workers:
        raise InputError(
            f"{classifier.key}: batches of {min(classifier.batch_size, rows)} are too small for "
            f"{workers} workers. Raise batch_size, or lower resources.train_workers."
        )


def train(task: TrainingTask, replica: Replica = ALONE) -> None:
    """Store the model that is best on validation data in `task.folder`, resuming if need be."""
    if replica.lead_decides(task.finished):
        return
    classifier = task.classifier
    if isinstance(classifier, Network):
        examples = task.examples(replica, classifier.batch_size)
        require_divisible(classifier, examples[0].total_rows, replica.world_size)
        state = train_network(
            classifier, len(task.classes), *examples, task.folder, replica, task.go_on
        )
        if replica.rank == 0:
            dtype = classifier.mixed_precision and half_precision(replica.device)
            _save(task, state.history, state.best_weights, replica, dtype or torch.float32)
            state.discard(task.folder)
    elif replica.rank == 0:
        assert isinstance(classifier, Fitted)
        _fit(task, classifier)


def _fit(task: TrainingTask, classifier: Fitted) -> None:
    started = time.perf_counter()
    train, validation = task.examples(ALONE, classifier.max_rows)
    batches: list[Batch] = []
    for batch in train.in_order():
        batches.append(batch)
        if sum(len(targets) for _, targets in batches) >= classifier.max_rows:
            break
    features, targets = (
        torch.cat(part)[: classifier.max_rows] for part in zip(*batches, strict=True)
    )
    module = classifier.build(len(task.classes))
    classifier.fit(module, features.numpy(), targets.numpy())
    train_loss, train_accuracy = score(module, classifier, [(features, targets)], ALONE)
    loss, accuracy = score(module, classifier, validation.in_order(), ALONE)
    only_epoch = Epoch(
        epoch=1,
        train_loss=train_loss,
        train_accuracy=train_accuracy,
        validation_loss=loss,
        validation_accuracy=accuracy,
        seconds=time.perf_counter() - started,
    )
    _save(task, [only_epoch], module.state_dict(), ALONE, torch.float32)


def _save(
    task: TrainingTask,
    history: list[Epoch],
    weights: dict[str, torch.Tensor],
    replica: Replica,
    dtype: torch.dtype,
) -> None:
    recipe = task.train.manifest.recipe
    on_gpu = replica.device.type == "cuda"
    device = torch.cuda.get_device_name(replica.device) if on_gpu else "CPU worker"
    card = Card(
        classifier=task.classifier,
        classes=task.classes,
        trained_on=recipe,
        lengths=_lengths(recipe),
        history=tuple(history),
        hardware=f"{replica.world_size} × {device}, {str(dtype).removeprefix('torch.')}",
    )
    save_model(task.folder, card, weights)


def _lengths(recipe: dict[str, Any]) -> tuple[int, int]:
    if "scenario" not in recipe:
        return tuple(recipe["lengths"])
    return SequenceScenario.model_validate(recipe["scenario"]).lengths
