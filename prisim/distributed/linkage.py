"""Agglomerative clustering on Ray: the algorithms of one process, with actors as the team."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any, TypeVar

import numpy as np
import ray
from numpy.typing import ArrayLike

from prisim.clustering.engine.solving import warm_up
from prisim.clustering.engine.team import Arguments, LocalTeam, available_cores
from prisim.clustering.linkage import prepare, solve_aloud
from prisim.distributed.actors import MAX_DEATHS
from prisim.distributed.numba_cache import compiling
from prisim.distributed.placement import live_machines, possible_machines, room_for
from prisim.errors import InputError, JobError

T = TypeVar("T")

_LEAST_CPUS = 1 / 64
_DEATHS = (
    ray.exceptions.RayActorError,
    ray.exceptions.ObjectLostError,
    ray.exceptions.OutOfMemoryError,
)


def linkage_on_ray(
    points: ArrayLike, method: str, metric: str, *, workers: int, threads: int = 1
) -> tuple[np.ndarray, list[int]]:
    """The matrix of `prisim.linkage`, bit for bit, and each worker's distance evaluations.

    Ray must be connected. For single linkage a worker holds one cell of space for each of its
    threads; for the other methods it holds all the points, and does a share of the searches.
    """
    embedded = prepare(points, method, metric, on_ray=True)
    with ray_team(method, workers, threads) as team:
        return solve_aloud(embedded, method, team)


@contextmanager
def ray_team(method: str, workers: int, threads: int) -> Iterator["RayTeam"]:
    """Workers that have loaded the method's kernels."""
    if workers < 1 or threads < 1:
        raise InputError(f"Workers and threads must be at least 1, not {workers} and {threads}.")
    team = RayTeam(workers, threads)
    try:
        team.start(method)
        yield team
    finally:
        for actor in team.actors:
            ray.kill(actor)


def _warm_up_alone(method: str) -> None:
    with compiling():
        warm_up(method)


def _cpus_each(workers: int, threads: int) -> float:
    """A CPU for each thread, or the fraction of that with which all the workers fit."""
    machines = possible_machines() or live_machines()
    cpus = float(threads)
    while room_for(machines, cpus) < workers:
        cpus = cpus - 1 if cpus > 1 else cpus / 2
        if cpus < _LEAST_CPUS:
            raise InputError(f"{workers} workers are too many for this cluster's CPUs.")
    return cpus


class Worker:
    def __init__(self, threads: int) -> None:
        self._team = LocalTeam(threads)

    def run(self, step: Callable[..., T], *arguments: Any) -> T:
        # Copies are writable, as the compiled kernels expect, and leave the object store free.
        return step(self._team, *deepcopy(arguments))


class RayTeam:
    """A `Team` of actors. The driver keeps their calls, and repeats them to a dead one's heir."""

    def __init__(self, workers: int, threads: int) -> None:
        self.workers, self.threads = workers, threads
        self.own_threads = available_cores()
        self.actors: list[Any] = []
        self._journals: list[list[tuple[Any, ...]]] = [[] for _ in range(workers)]

    def start(self, method: str) -> None:
        cpus = _cpus_each(self.workers, self.threads)
        for _ in range(self.workers):
            self.actors.append(self._new_actor(cpus))
        _warm_up_alone(method)
        self._run([(lambda _: _warm_up_alone(method),)] * self.workers)

    def create(self, factory: Callable[..., Any], arguments: Arguments) -> None:
        self._run([(LocalTeam.create, factory, each) for each in self._deal(arguments)])

    def call(self, method: Callable[..., T], arguments: Arguments) -> list[T]:
        results = self._run([(LocalTeam.call, method, each) for each in self._deal(arguments)])
        return [result for of_worker in results for result in of_worker]

    def dismiss(self) -> list[int]:
        counts = self._run([(LocalTeam.dismiss,)] * self.workers)
        for journal in self._journals:
            del journal[1:]  # all but the warm-up
        return [count for (count,) in counts]

    def _deal(self, arguments: Arguments) -> list[Arguments]:
        each = len(arguments) // self.workers
        return [arguments[worker * each : (worker + 1) * each] for worker in range(self.workers)]

    def _new_actor(self, cpus: float) -> Any:
        return ray.remote(num_cpus=cpus, scheduling_strategy="SPREAD")(Worker).remote(self.threads)

    def _run(self, calls: list[tuple[Any, ...]]) -> list[Any]:
        """Make one call on each worker."""
        running = []
        for actor, journal, call in zip(self.actors, self._journals, calls, strict=True):
            journal.append(call)
            running.append(actor.run.remote(*call))
        return [deepcopy(self._result(worker, each)) for worker, each in enumerate(running)]

    def _result(self, worker: int, running: ray.ObjectRef) -> Any:
        try:
            return ray.get(running)
        except _DEATHS as error:
            cause = error
        for _ in range(MAX_DEATHS - 1):
            ray.kill(self.actors[worker])
            # It asks for no CPU, since its predecessor's may have gone with their node.
            self.actors[worker] = heir = self._new_actor(0)
            try:
                for call in self._journals[worker]:
                    result = ray.get(heir.run.remote(*call))
                return result
            except _DEATHS as error:
                cause = error
        raise JobError(f"Clustering: workers keep dying. {cause}") from cause
