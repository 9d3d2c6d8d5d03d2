"""The one training loop. Every worker of a group runs it; a lone process is a group of one."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from prisim.classifiers.hardware import autocast, half_precision
from prisim.classifiers.interface import Classifier, Network
from prisim.classifiers.model import Epoch, logits_of
from prisim.errors import JobError
from prisim.storage.location import Location
from prisim.training.checkpoint import TrainingState, reconcile_progress
from prisim.training.examples import Batch, Examples
from prisim.training.optimiser import Optimiser
from prisim.training.replica import Replica

SETTLING_BATCHES = 16

GoOn = Callable[[Epoch], bool]
"""Asked on rank 0 after each epoch; False ends the training early."""


class Diverged(JobError):
    """The loss is no longer a finite number."""


def train_network(
    network: Network,
    class_count: int,
    train: Examples,
    validation: Examples,
    folder: Location,
    replica: Replica,
    go_on: GoOn,
) -> TrainingState:
    """Train from the checkpoint in `folder`, if any. A resumed run equals an unbroken one."""
    torch.manual_seed(network.seed)
    module = network.build(class_count).to(replica.device)
    optimiser = Optimiser(network, module)
    in_float16 = network.mixed_precision and half_precision(replica.device) == torch.float16
    state = TrainingState(
        module, optimiser.adam, torch.amp.GradScaler(replica.device.type, enabled=in_float16)
    )
    if replica.rank == 0:
        # A sweep allows the next epoch only once it has seen the last one in `progress.json`.
        reconcile_progress(folder)
    state.resume(folder)
    synchronised = replica.synchronised(module)

    for number in range(len(state.history), network.epochs):
        if number and not replica.lead_decides(replica.rank == 0 and go_on(state.history[-1])):
            break
        started = time.perf_counter()
        rng = np.random.default_rng([network.seed, number, replica.rank])
        torch.manual_seed(int(rng.integers(2**63)))
        sums = torch.zeros(3, dtype=torch.float64, device=replica.device)
        recent: deque[torch.Tensor] = deque(maxlen=SETTLING_BATCHES)
        module.train()
        for step, batch in enumerate(train.shuffled(rng), number * train.steps):
            sums += backward(synchronised, batch, network, train.batch_size, replica, state.scaler)
            optimiser.step((step + 0.5) / (network.epochs * train.steps), state.scaler)
            recent.append(batch[0])
        _settle_batch_norm(module, recent, network, replica)
        loss, correct, rows = replica.total(sums).tolist()
        validation_loss, validation_accuracy = score(
            module, network, validation.in_order(), replica
        )
        if not math.isfinite(loss + validation_loss):
            raise Diverged(
                f"{network.key} diverged in epoch {number + 1}. Lower its learning_rate."
            )
        state.record(
            Epoch(
                epoch=number + 1,
                train_loss=loss / rows,
                train_accuracy=correct / rows,
                validation_loss=validation_loss,
                validation_accuracy=validation_accuracy,
                seconds=time.perf_counter() - started,
            )
        )
        if replica.rank == 0:
            state.save(folder)
    return state


def backward(
    module: nn.Module,
    batch: Batch,
    network: Network,
    global_batch_size: int,
    replica: Replica,
    scaler: torch.amp.GradScaler,
) -> torch.Tensor:
    """Leave the gradient of the global batch's mean loss. Returns this worker's tally."""
    features, targets = batch
    with autocast(replica.device, network.mixed_precision):
        logits = module(features)
    loss = cross_entropy(logits.float(), targets, reduction="sum")
    # Workers' gradients are averaged, and their shares of the batch may differ by a row.
    scaler.scale(loss * (replica.world_size / global_batch_size)).backward()
    return _tally(loss.detach(), logits, targets)


def score(
    module: nn.Module, classifier: Classifier, batches: Iterable[Batch], replica: Replica
) -> tuple[float, float]:
    """The mean loss and the accuracy over all workers' rows."""
    sums = torch.zeros(3, dtype=torch.float64, device=replica.device)
    for features, targets in batches:
        logits = logits_of(module, classifier, features)
        sums += _tally(cross_entropy(logits, targets, reduction="sum"), logits, targets)
    loss, correct, rows = replica.total(sums).tolist()
    return loss / rows, correct / rows


def _tally(loss: torch.Tensor, logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    """Summed loss, right answers and rows. It stays on the device, so a GPU never waits."""
    correct = (logits.argmax(1) == targets).sum()
    return torch.stack([loss, correct, torch.full_like(loss, len(targets))])


def _settle_batch_norm(
    module: nn.Module, batches: Iterable[torch.Tensor], network: Network, replica: Replica
) -> None:
    """Measure batch norm's statistics afresh: running averages lag behind the weights."""
    layers = [m for m in module.modules() if isinstance(m, nn.modules.batchnorm._BatchNorm)]
    momenta = [layer.momentum for layer in layers]
    with torch.no_grad(), autocast(replica.device, network.mixed_precision):
        for seen, features in enumerate(batches if layers else (), 1):
            for layer in layers:
                layer.momentum = 1 / seen
            module(features)
    for layer, momentum in zip(layers, momenta, strict=True):
        layer.momentum = momentum
        for statistic in (layer.running_mean, layer.running_var):
            if statistic is not None:
                replica.total(statistic).div_(replica.world_size)
