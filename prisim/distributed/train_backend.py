"""How Ray Train's workers find each other."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray.train.torch import config as ray_torch

from prisim.distributed.worker import usable_gpu


@dataclass
class Rendezvous(ray_torch.TorchConfig):
    """NCCL on GPUs, gloo on CPUs; and no open port when Ray itself keeps to loopback."""

    @property
    def backend_cls(self) -> type:
        return _Backend


class _Backend(ray_torch._TorchBackend):
    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        backend = "nccl" if all(worker_group.execute(usable_gpu)) else "gloo"
        nodes = [node for node in ray.nodes() if node["Alive"]]
        if any(node["NodeManagerAddress"] != "127.0.0.1" for node in nodes):
            super().on_start(worker_group, replace(backend_config, backend=backend))
            return
        # torch's TCP store listens on every interface, without authentication. A file does not.
        file = Path(nodes[0]["RayletSocketName"]).with_name(f"rendezvous-{uuid.uuid4().hex}")
        worker_group.execute(ray_torch._set_torch_distributed_env_vars)
        joining = [
            worker_group.execute_single_async(
                rank,
                ray_torch._setup_torch_process_group,
                backend=backend,
                world_rank=rank,
                world_size=len(worker_group),
                init_method=f"file://{file}",
                timeout_s=backend_config.timeout_s,
            )
            for rank in range(len(worker_group))
        ]
        ray.get(joining)
