"""Progress of long work, on standard error: a bar on a terminal, a few lines in a log."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn

from prisim.errors import logger

LOG_EVERY_S = 10

Item = TypeVar("Item")
Result = TypeVar("Result")

console = Console(stderr=True)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield `advance(n)`, which counts `n` more of `total` as done."""
    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(
        *columns, console=console, disable=not console.is_terminal, redirect_stdout=False
    ) as bar:
        task = bar.add_task(escape(description), total=total)
        logged_at = time.monotonic()

        def advance(count: int) -> None:
            nonlocal logged_at
            bar.advance(task, count)
            if bar.disable and count and time.monotonic() - logged_at > LOG_EVERY_S:
                logged_at = time.monotonic()
                logger.info("%s: %d of %d", description, bar.tasks[0].completed, total)

        yield advance


def map_in_turn(
    function: Callable[[Item], Result], items: Sequence[Item], description: str
) -> list[Result]:
    """`function` of every item, in this process."""
    results = []
    with progress(description, len(items)) as advance:
        for item in items:
            results.append(function(item))
            advance(1)
    return results
