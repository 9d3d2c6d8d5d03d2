"""Setting up a Ray worker for torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ray
import torch

from prisim.classifiers.hardware import keep_freed_memory
from prisim.distributed.placement import Placement
from prisim.errors import InputError


def usable_gpu() -> bool:
    """Ray may hand out a GPU that a CPU build of torch cannot use."""
    return bool(ray.get_gpu_ids()) and torch.cuda.is_available()


def prepare_worker(placement: Placement) -> torch.device:
    """Returns the worker's device."""
    torch.set_num_threads(placement.threads)
    keep_freed_memory()
    if usable_gpu():
        torch.backends.cudnn.benchmark = True
        return torch.device("cuda", torch.cuda.current_device())
    if placement.needs_cuda:
        raise InputError("resources.device is cuda, but torch finds no GPU. Install a CUDA build.")
    return torch.device("cpu")


@dataclass
class OnDevice:
    """A function that each worker builds for its own device, at its first item."""

    build: Callable[[str], Callable[[Any], Any]]
    placement: Placement

    @cached_property
    def _function(self) -> Callable[[Any], Any]:
        return self.build(str(prepare_worker(self.placement)))

    def __call__(self, item: Any) -> Any:
        return self._function(item)
