"""Fitting a job's request to the cluster. Ray itself would wait for ever for the impossible."""

from typing import NamedTuple

import ray
from ray._private.state import state

from prisim.errors import InputError
from prisim.runs.resources import Resources

# Past these, a small network's share of a batch is too little work to pay for synchronising.
DEFAULT_CPU_TRAINERS = 4
DEFAULT_THREADS = 4


class Machine(NamedTuple):
    cpus: float
    gpus: float
    copies: int


class Placement(NamedTuple):
    """A group of equal workers, and what each one holds."""

    workers: int
    cpus: float
    gpus: int = 0
    needs_cuda: bool = False

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))


def live_machines() -> list[Machine]:
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    return [Machine(node.get("CPU", 0), node.get("GPU", 0), 1) for node in nodes]


def possible_machines() -> list[Machine]:
    """What an autoscaler could start; empty on a cluster of fixed size."""
    config = state.get_cluster_config()
    return [
        Machine(
            group.resources.get("CPU", 0),
            group.resources.get("GPU", 0),
            group.max_count if group.max_count >= 0 else 10**6,
        )
        for group in (config.node_group_configs if config else ())
    ]


def room_for(machines: list[Machine], cpus: float, gpus: int = 0) -> int:
    """How many workers of this size fit."""
    return sum(
        m.copies * int(min(m.cpus / cpus, m.gpus / gpus if gpus else m.cpus / cpus))
        for m in machines
    )


def _checked(placement: Placement, field: str) -> Placement:
    machines = possible_machines() or live_machines()
    room = room_for(machines, placement.cpus, placement.gpus)
    if placement.workers > room:
        each = f"{placement.cpus:g} CPU" + (" and a GPU" if placement.gpus else "")
        raise InputError(
            f"resources.{field}: {placement.workers} worker(s) with {each} each cannot be placed; "
            f"there is room for {room}."
        )
    return placement


def actor_placement(request: Resources) -> Placement:
    """For work that is split into independent pieces: one actor per CPU, unless asked."""
    workers = request.workers or max(1, room_for(live_machines(), 1))
    return _checked(Placement(workers, 1), "workers")


def concurrent_trials(placement: Placement) -> int:
    """More than fit would each hold part of what they need, and wait for the rest."""
    machines = possible_machines() or live_machines()
    return max(1, room_for(machines, placement.cpus, placement.gpus) // placement.workers)


def _on_gpus(request: Resources, machines: list[Machine]) -> bool:
    return request.device == "cuda" or (request.device == "auto" and room_for(machines, 1, 1) > 0)


def prediction_placement(request: Resources) -> Placement:
    machines = live_machines()
    if not _on_gpus(request, machines):
        return actor_placement(request)
    workers = max(1, room_for(machines, 1, 1))
    return _checked(Placement(workers, 1, 1, request.device == "cuda"), "device")


def training_placement(request: Resources) -> Placement:
    """One worker on every GPU there is; with none, a few workers that share the CPUs."""
    machines = live_machines()
    gpus = int(_on_gpus(request, machines))
    fitting = room_for(machines, request.cpus_per_worker or 1, gpus)
    useful = fitting if gpus else min(fitting, DEFAULT_CPU_TRAINERS)
    workers = request.train_workers or max(1, useful)
    cpus = request.cpus_per_worker or max(
        (n for n in range(1, DEFAULT_THREADS + 1) if room_for(machines, n, gpus) >= workers),
        default=1,
    )
    field = "device" if gpus else "cpus_per_worker"
    placement = Placement(workers, cpus, gpus, request.device == "cuda")
    return _checked(placement, "train_workers" if request.train_workers else field)
