"""Who does the work. The algorithms see only `Team`, so threads and Ray run the same code."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
Arguments = Sequence[tuple[Any, ...]]

_STEPS = 64
_LEAST_STEP = 1 << 18
_ABANDONED: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)


class Team(Protocol):
    """Workers that hold *members*: objects whose state depends only on the calls they have had.

    A lost worker can therefore be rebuilt by repeating those calls. Members must not change
    their arguments, and count their distance evaluations in `evaluations`.
    """

    workers: int
    threads: int  # of each worker
    own_threads: int  # for what the caller does itself, between calls

    def create(self, factory: Callable[..., Any], arguments: Arguments) -> None:
        """Replace the members by one for each tuple, spread evenly over the workers."""

    def call(self, method: Callable[..., T], arguments: Arguments) -> list[T]:
        """Run `method(member, *its_arguments)` on all members at once; results in their order."""

    def dismiss(self) -> list[int]:
        """Free the members, and return each worker's count of distance evaluations."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def in_threads(function: Callable[..., T], arguments: Iterable[Any], threads: int) -> list[T]:
    """`function(*each)` for each tuple. No thread outlives the call, so a later fork is safe."""
    arguments = list(arguments)
    if min(threads, len(arguments)) <= 1:
        return [function(*each) for each in arguments]
    abandoned = threading.Event()
    with ThreadPoolExecutor(threads, initializer=_ABANDONED.set, initargs=(abandoned,)) as pool:
        try:
            return list(pool.map(lambda each: function(*each), arguments))
        finally:
            abandoned.set()


def interruptible(items: Iterable[T]) -> Iterator[T]:
    """The items, for as long as whoever started this thread still waits for it."""
    for item in items:
        if (abandoned := _ABANDONED.get()) and abandoned.is_set():
            raise CancelledError
        yield item


def steps(count: int, width: int) -> Iterator[tuple[int, int]]:
    """`range(count)` in (start, stop) pieces, since Ctrl-C cannot stop a kernel half-way.

    An item's cost rises steeply with the `width` of the data, so narrow data takes longer pieces.
    """
    size = max(_LEAST_STEP // width**2, count // _STEPS, 1)
    return interruptible((at, min(at + size, count)) for at in range(0, count, size))


class LocalTeam:
    """One worker: this process."""

    workers = 1

    def __init__(self, threads: int) -> None:
        self.threads = self.own_threads = threads
        self._members: list[Any] = []

    def create(self, factory: Callable[..., Any], arguments: Arguments) -> None:
        self._members = in_threads(factory, arguments, self.threads)

    def call(self, method: Callable[..., T], arguments: Arguments) -> list[T]:
        calls = [(member, *each) for member, each in zip(self._members, arguments, strict=True)]
        return in_threads(method, calls, self.threads)

    def dismiss(self) -> list[int]:
        members, self._members = self._members, []
        return [sum(member.evaluations for member in members)]
