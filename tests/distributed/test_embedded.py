"""Embedded Ray as users meet it: started and stopped by a process of its own."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import psutil

from prisim.distributed.isolation import environment, isolated_environment
from prisim.runs.run import Run
from prisim.storage.location import Location
from tests.integration.services import wait_until

PLACEMENT_SCRIPT = """
import sys
from prisim.distributed.connect import connected

with connected("local", logical_gpus=2):
    import ray
    from prisim.storage.location import Location
    from prisim.distributed.placement import training_placement
    from prisim.distributed.train import run_group
    from prisim.runs.resources import Resources

    folder = Location.of(sys.argv[1])

    def note_gpu(replica):
        (folder / f"{replica.rank}-of-{replica.world_size}-gpu-{ray.get_gpu_ids()[0]}").write(b"")

    assert training_placement(Resources(device="cpu")).gpus == 0
    run_group(note_gpu, training_placement(Resources(cpus_per_worker=0.5)), folder)
"""


def test_the_private_home_stops_rays_metadata_probe(tmp_path):
    """Ray's own function, with `requests` mocked so that the probe can never really run."""
    from ray._common.usage import usage_lib

    def requests_made(home):
        with (
            environment({"HOME": str(home)}),
            mock.patch("requests.sessions.Session.request", side_effect=OSError) as request,
        ):
            usage_lib.get_cluster_config_to_report(
                os.path.expanduser("~/ray_bootstrap_config.yaml")
            )
        return request.call_count

    assert requests_made(tmp_path) > 0
    assert requests_made(isolated_environment(tmp_path)["HOME"]) == 0


def test_workers_still_find_the_users_credentials(tmp_path, monkeypatch):
    (tmp_path / "user/.aws").mkdir(parents=True)
    (tmp_path / "user/.aws/credentials").write_text("mine")
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    assert Path(isolated_environment(tmp_path)["HOME"], ".aws/credentials").read_text() == "mine"


def test_ray_keeps_to_loopback_and_ctrl_c_leaves_nothing(tmp_path):
    (home := tmp_path / "home").mkdir()
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_", "GLOO_", "NCCL_"))}
    options = [
        "--classifier",
        "tnn",
        "--per-class",
        "50",
        "--epochs",
        "9999",
        "--out",
        tmp_path / "run",
    ]
    with subprocess.Popen(
        [sys.executable, "-m", "prisim", "train", *options, "--set=data.validation_per_class=9"],
        env=plain | {"HOME": str(home)},
        stderr=subprocess.PIPE,
        start_new_session=True,
    ) as job:
        try:
            progress = tmp_path / "run/models/tnn/progress.json"
            wait_until(lambda: progress.exists() or job.poll() is not None, "an epoch")
            family = [psutil.Process(job.pid), *psutil.Process(job.pid).children(recursive=True)]
            ends = set()
            for process in family:
                with suppress(psutil.NoSuchProcess):
                    ends |= {
                        end.ip
                        for c in process.net_connections()
                        for end in (c.laddr, c.raddr)
                        if end
                    }
        finally:
            os.killpg(job.pid, signal.SIGINT)
        errors = job.communicate(timeout=60)[1].decode()
    assert (job.returncode, "Traceback" in errors) == (130, False), errors
    assert {ip.removeprefix("::ffff:") for ip in ends} == {"127.0.0.1"}
    wait_until(lambda: not any(map(alive, family)), "every process to end", seconds=2)
    assert not list(home.iterdir())
    assert Run.open(Location.of(tmp_path / "run")).record["status"] == "interrupted"


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_training_takes_every_gpu_and_gives_each_worker_its_own(tmp_path):
    plain = {k: v for k, v in os.environ.items() if k != "CUDA_VISIBLE_DEVICES"}
    if Path("/proc/driver/nvidia").exists():
        # Logical GPUs must not be mistaken for the real ones.
        plain |= {"CUDA_VISIBLE_DEVICES": "98,99"}
    subprocess.run([sys.executable, "-c", PLACEMENT_SCRIPT, tmp_path], env=plain, check=True)
    ranks, gpus = zip(*(file.name.split("-gpu-") for file in tmp_path.iterdir()), strict=True)
    assert (sorted(ranks), len(set(gpus))) == (["0-of-2", "1-of-2"], 2)
