"""This process's place among the workers that train one model."""

from dataclasses import dataclass, field

import torch
import torch.distributed as dist
from torch import nn
from torch.nn.parallel import DistributedDataParallel


@dataclass(frozen=True)
class Replica:
    """The default is a process that trains alone. With more, torch's process group must exist."""

    rank: int = 0
    world_size: int = 1
    device: torch.device = field(default_factory=lambda: torch.device("cpu"))

    def share(self, batch_size: int) -> range:
        """This worker's places in each global batch."""
        start, stop = (batch_size * rank // self.world_size for rank in (self.rank, self.rank + 1))
        return range(start, stop)

    def synchronised(self, module: nn.Module) -> nn.Module:
        """`module`, with its gradients averaged over the workers."""
        if self.world_size == 1:
            return module
        # Batch norm's statistics are agreed once an epoch, not at every step.
        return DistributedDataParallel(
            module, broadcast_buffers=False, gradient_as_bucket_view=True
        )

    def total(self, values: torch.Tensor) -> torch.Tensor:
        """Add up `values` over the workers, in place."""
        if self.world_size > 1:
            dist.all_reduce(values)
        return values

    def lead_decides(self, choice: bool) -> bool:
        """Rank 0's `choice`, on every worker. They all wait for it."""
        return bool(self.total(torch.tensor(float(choice and self.rank == 0), device=self.device)))
