"""The commands, each beside a plain limit. A case takes a size and gives both as measurements."""

import json
import os
import shutil
import sys
import tempfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil

from benchmarks import untuned
from benchmarks.measuring import command_cost
from prisim.distributed.isolation import environment, isolated_environment

READ = "import sys, polars; [polars.read_csv(file) for file in sys.argv[1:]]"
WRITE = """
import os, sys
with open("bytes", "wb") as file:
    for _ in range(int(sys.argv[1]) // 100):
        file.write(bytes(410_000))
    os.fsync(file.fileno())
"""
START_RAY = "from prisim.distributed.connect import connected\nwith connected('local'): pass"


def prisim(folder, *arguments, **options):
    def measure():
        shutil.rmtree(folder / "out", ignore_errors=True)
        return command_cost([sys.executable, "-m", "prisim", *arguments], folder, **options)

    return measure


def python(folder, code, *arguments):
    return partial(command_cost, [sys.executable, "-c", code, *arguments], folder)


def show_help(count, folder):
    return prisim(folder, "--help"), python(folder, "import typer")


def on_a_file(command, count, folder, *, cold=False):
    emitters = 1 if command.startswith("classify") else 9
    file = untuned.write_pulses(folder / "pulses.csv", untuned.pulses(count, emitters))
    variables = {"NUMBA_CACHE_DIR": str(folder / "out" / "cache")} if cold else {}
    return prisim(folder, *command.split(), file, variables=variables), python(folder, READ, file)


def on_recordings(command, count, folder):
    files = [
        untuned.write_pulses(folder / f"{seed}.csv", untuned.pulses(1000, 1, seed))
        for seed in range(count + 10)
    ]
    prisim(folder, "enroll", *files[count:], "--name", "known", "--library", "library")()
    options = (
        ["--name", "new", "--library", "out"] if command == "enroll" else ["--library=library"]
    )
    return prisim(folder, command, *files[:count], *options), python(folder, READ, *files[:count])


def simulate(count, folder):
    ours = prisim(folder, "simulate", "--per-class", count // 7, "--seed", 8, "--out", "out")
    return ours, python(folder, WRITE, count)


def _sizes(count):
    shares = {"train": 1, "validation": 0.1, "test": 0.25, "band": 0.05, "length": 0.02}
    return {f"{name}_per_class": max(2, int(share * count / 7)) for name, share in shares.items()}


def on_ray(command, count, folder):
    settings = [f"--set=data.{name}={size}" for name, size in _sizes(count).items()]
    ours = prisim(folder, *command.split(), "--scenario=field", *settings, "--out", "out")
    return ours, python(folder, START_RAY)


def demo(count, folder):
    # Kept, for the commands that look back at a run.
    return prisim(folder, "demo", "--out", folder.parent / "demo"), python(folder, START_RAY)


def looking_back(command, count, folder):
    if not (folder.parent / "demo").exists():
        demo(count, folder)[0]()
    return prisim(folder.parent, *command.split()), python(folder, "import polars")


@contextmanager
def _head():
    """One node with a dashboard, kept to loopback as embedded Ray is."""
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as home:
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with environment(isolated_environment(Path(home)) | {"RAY_TMPDIR": home, "PATH": path}):
            from ray.cluster_utils import Cluster

            node = {"num_cpus": os.cpu_count(), "object_store_memory": 2**29}
            cluster = Cluster(True, head_node_args=node | {"include_dashboard": True})
            try:
                yield f"http://{cluster.webui_url}"
            finally:
                cluster.shutdown()


def submit(count, folder):
    job = {"kind": "simulation", "data": {"per_class": count // 7, "seed": 8}}
    (folder / "job.yaml").write_text(json.dumps(job))

    def ours():
        with _head() as address:
            arguments = ["job.yaml", "--address", address, "--out", folder / "out"]
            return prisim(folder, "submit", *arguments, family=psutil.Process())()

    return ours, python(folder, WRITE, count)


def _file_case(command, usual=10**5):
    return (
        f"`{command.replace(' --out out', '')}`",
        partial(on_a_file, command),
        "pulses",
        1000,
        usual,
        READING,
    )


def _cold_case(command):
    case = partial(on_a_file, command, cold=True)
    return f"`{command.split()[0]}`, first call", case, "pulses", 1000, None, READING


READING, WRITING, STARTING = "Reading it in Polars", "Writing the bytes", "Starting Ray"
TRAIN, SWEEP = (
    "train --classifier prinet",
    "sweep --classifier prinet --over width=[8,16] --epochs 1",
)
# Name, case, what the size counts, the small and the usual size, and the limit.
CASES = [
    ("`--help`", show_help, "", 0, None, "Importing Typer"),
    _file_case("inspect", 10**6),
    _file_case("classify"),
    _file_case("classify --plot out.png"),
    _file_case("analyze --out out"),
    _file_case("cluster --out out"),
    *map(_cold_case, ("classify", "analyze --out out/run", "cluster --out out/run")),
    ("`enroll`", partial(on_recordings, "enroll"), "files", 1, 30, READING),
    ("`identify`", partial(on_recordings, "identify"), "files", 1, 30, READING),
    ("`simulate`", simulate, "sequences", 700, 70_000, WRITING),
    ("`submit`, a simulation", submit, "sequences", 21_000, 21_000, WRITING),
    ("`train`", partial(on_ray, TRAIN), "sequences", 7000, 7000, STARTING),
    ("`sweep`, two trials", partial(on_ray, SWEEP), "sequences", 3500, 3500, STARTING),
    ("`evaluate`", partial(on_ray, "evaluate --model prinet"), "sequences", 3500, 3500, STARTING),
    ("`demo`, a `run`", demo, "", 0, None, STARTING),
    *(
        (f"`{command.split()[0]}`", partial(looking_back, command), "", 0, None, "Importing Polars")
        for command in ("runs demo", "report demo", "compare demo demo")
    ),
]
