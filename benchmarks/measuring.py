"""Time and peak memory of a call or a command. Memory is read as Linux reports it."""

import os
import re
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

PATIENCE_S = 2  # work is repeated, up to three times, until it has taken this long


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def best_of(measure):
    costs = [measure()]
    while len(costs) < 3 and sum(cost.seconds for cost in costs) < PATIENCE_S:
        costs.append(measure())
    return min(costs)


def call_cost(work):
    """The peak is the whole process's, so it includes the libraries and the input."""
    Path("/proc/self/clear_refs").write_text("5")
    started = time.perf_counter()
    work()
    seconds = time.perf_counter() - started
    peak_kib = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]
    return Cost(seconds, 1024 * int(peak_kib))


def family_bytes(parent):
    """Of a process and its descendants, with shared pages counted once."""
    total = 0
    with suppress(psutil.Error):
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total


def command_cost(command, folder, variables=None, family=None):
    """`family` is the process whose descendants do the work, if they are not the command's own."""
    peaks, done = [0], threading.Event()

    def watch(job):
        while not done.wait(0.02):
            with suppress(OSError, TypeError):
                status = Path(f"/proc/{job.pid}/status").read_text()
                peaks.append(1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1]))
            # Rarely, since it costs enough to show in the time.
            if len(peaks) % 100 == 0:
                peaks.append(family_bytes(family or job))

    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        environment = os.environ | (variables or {})
        job = subprocess.Popen(
            list(map(str, command)), cwd=folder, env=environment, stdout=log, stderr=log
        )
        threading.Thread(target=watch, args=(psutil.Process(job.pid),), daemon=True).start()
        status = job.wait()
        seconds = time.perf_counter() - started
        done.set()
        log.seek(0)
        assert status == 0, f"{command} failed:\n{log.read()}"
    return Cost(seconds, max(peaks))
