"""How much memory this process may use, under a container's or a shell's limit too."""

import resource
from contextlib import suppress
from pathlib import Path

import psutil

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def total_memory() -> int:
    limits = [psutil.virtual_memory().total, resource.getrlimit(resource.RLIMIT_AS)[0]]
    with suppress(OSError, ValueError):
        limits.append(int(CONTAINER_LIMIT.read_text()))
    return min(limit for limit in limits if limit > 0)


def free_memory() -> int:
    left = total_memory() - psutil.Process().memory_info().rss
    return int(min(psutil.virtual_memory().available, left))
