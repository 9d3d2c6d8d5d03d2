"""Mapping a function over Ray actors, any of which may die."""

import os
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

import ray

from prisim.distributed.numba_cache import compiling
from prisim.distributed.placement import Placement
from prisim.errors import JobError
from prisim.progress import Item, Result, progress

MAX_DEATHS = 4  # on one item, after which the item is taken to be the cause
_STARTING = object()


class Worker:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        # Ray limits OpenMP's threads to the actor's CPUs, but not Polars's.
        os.environ.setdefault("POLARS_MAX_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))
        self._function = function

    def ready(self) -> None:
        """Returns once the actor is placed."""

    def call(self, item: Any) -> Any:
        with compiling():
            return self._function(item)


def map_on_actors(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    placement: Placement,
) -> list[Result]:
    """`function` of every item. It must be safe to repeat: a dead actor's item is run again."""
    waiting, total = deque(range(len(items))), len(items)
    results: dict[int, Result] = {}
    # Its arrays are then held once on each node, by all the actors there.
    shared = ray.put(function)
    deaths: Counter[Any] = Counter()
    running: dict[ray.ObjectRef, tuple[Any, Any]] = {}
    actor_class = ray.remote(num_cpus=placement.cpus, num_gpus=placement.gpus)(Worker)

    def start_actor() -> None:
        # An actor gets work only once it is placed, so one that never is holds nothing up.
        actor: Any = actor_class.remote(shared)
        running[actor.ready.remote()] = actor, _STARTING

    try:
        for _ in range(min(placement.workers, total)):
            start_actor()
        with progress(description, total) as advance:
            while len(results) < total:
                [done], _ = ray.wait(list(running))
                actor, index = running.pop(done)
                try:
                    result = ray.get(done)
                except (ray.exceptions.RayActorError, ray.exceptions.ObjectLostError) as error:
                    ray.kill(actor)
                    deaths[index] += 1
                    tries = placement.workers if index is _STARTING else 1
                    if deaths[index] >= MAX_DEATHS * tries:
                        raise JobError(f"{description}: workers keep dying. {error}") from error
                    if index is not _STARTING:
                        waiting.appendleft(index)
                    start_actor()
                    continue
                if index is not _STARTING:
                    results[index] = result
                    advance(1)
                if waiting:
                    index = waiting.popleft()
                    running[actor.call.remote(items[index])] = actor, index
                else:
                    ray.kill(actor)
    finally:
        for actor, _ in running.values():
            ray.kill(actor)
    return [results[index] for index in range(total)]
