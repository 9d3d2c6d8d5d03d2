"""The state of an unfinished training, in one file, so that it is replaced whole.

`progress.json` repeats the checkpoint's history, for watchers that cannot afford to read weights.
"""

import json
from dataclasses import dataclass, field
from typing import Any

import safetensors.torch
import torch

from prisim.classifiers.model import CARD, Epoch, portable, read_card
from prisim.errors import InputError
from prisim.storage.location import Location

CHECKPOINT = "checkpoint.safetensors"
PROGRESS = "progress.json"


def epochs_so_far(folder: Location) -> list[Epoch]:
    """The history of the model in `folder`, whether or not it is still training."""
    try:
        return [Epoch(**epoch) for epoch in (folder / PROGRESS).read_json()]
    except InputError:
        return list(read_card(folder).history) if (folder / CARD).exists() else []


def reconcile_progress(folder: Location) -> None:
    """Call this before resuming: a kill or a deleted file can leave `progress.json` out of step."""
    if (folder / CARD).exists() or not (folder / CHECKPOINT).exists():
        TrainingState.discard(folder)
    else:
        notes, _ = _read_checkpoint(folder)
        (folder / PROGRESS).write_json(notes["history"])


def _read_checkpoint(folder: Location) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its notes, and its tensors by group and name."""
    try:
        tensors = safetensors.torch.load(bytes((folder / CHECKPOINT).read()))
    except safetensors.SafetensorError:
        raise InputError(f"{folder / CHECKPOINT} is damaged. Delete it to train afresh.") from None
    groups: dict[str, Any] = {}
    for key, tensor in tensors.items():
        group, name = key.split("/", 1)
        groups.setdefault(group, {})[name] = tensor
    return json.loads(groups.pop("notes")["json"].numpy().tobytes()), groups


@dataclass
class TrainingState:
    module: torch.nn.Module
    optimiser: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    history: list[Epoch] = field(default_factory=list)
    best_weights: dict[str, torch.Tensor] = field(default_factory=dict)

    def record(self, epoch: Epoch) -> None:
        if all(epoch.merit > earlier.merit for earlier in self.history):
            self.best_weights = portable(self.module.state_dict())
        self.history.append(epoch)

    def save(self, folder: Location) -> None:
        history = [epoch.plain() for epoch in self.history]
        notes = json.dumps({"history": history, "scaler": self.scaler.state_dict()})
        groups = {
            "module": self.module.state_dict(),
            "best": self.best_weights,
            "notes": {"json": torch.frombuffer(bytearray(notes.encode()), dtype=torch.uint8)},
            **self.optimiser.state_dict()["state"],
        }
        tensors = {f"{g}/{name}": t for g, group in groups.items() for name, t in group.items()}
        (folder / CHECKPOINT).write(safetensors.torch.save(portable(tensors)))
        (folder / PROGRESS).write_json(history)

    def resume(self, folder: Location) -> None:
        if not (folder / CHECKPOINT).exists():
            return
        notes, groups = _read_checkpoint(folder)
        self.history = [Epoch(**epoch) for epoch in notes["history"]]
        self.best_weights = groups.pop("best")
        self.module.load_state_dict(groups.pop("module"))
        if notes["scaler"]:
            self.scaler.load_state_dict(notes["scaler"])
        # Fused Adam needs each moment laid out in memory as its parameter is.
        parameters = [each for group in self.optimiser.param_groups for each in group["params"]]
        moments = {
            int(index): {
                name: torch.empty_like(parameters[int(index)]).copy_(value) if value.ndim else value
                for name, value in group.items()
            }
            for index, group in groups.items()
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})

    @staticmethod
    def discard(folder: Location) -> None:
        (folder / CHECKPOINT).remove()
        (folder / PROGRESS).remove()
