"""Sending a job to a cluster through the Ray Jobs API."""

import asyncio
import logging
import os
import shlex
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import requests
import yaml
from ray.exceptions import AuthenticationError
from ray.job_submission import JobStatus, JobSubmissionClient

from prisim.distributed.isolation import environment
from prisim.errors import InputError, JobError
from prisim.plugins import code_to_ship

SPEC_FILE = "prisim-job.yaml"
PATIENCE_S = 120  # for a head that stops answering while its job runs


class Cluster:
    def __init__(self, address: str) -> None:
        parts = urlsplit(address)
        if parts.scheme not in ("http", "https") or parts.username or parts.query:
            raise InputError(
                "--address is the Ray dashboard's, such as http://127.0.0.1:8265. "
                "The token goes in RAY_AUTH_TOKEN."
            )
        self.address = address
        for handler in logging.getLogger("ray").handlers:
            handler.setLevel(logging.ERROR)
        # Ray would let RAY_ADDRESS overrule the address that the user gave.
        with self._reaching(), environment({"RAY_API_SERVER_ADDRESS": address}):
            self._client = JobSubmissionClient(address)

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except AuthenticationError as error:
            raise JobError(
                f"{self.address} refused the request. Put the cluster's token in RAY_AUTH_TOKEN, "
                "or its file's path in RAY_AUTH_TOKEN_PATH."
            ) from error
        except (ConnectionError, requests.RequestException) as error:
            raise JobError(f"No Ray dashboard answers at {self.address}.") from error

    def submit(self, spec: dict[str, Any], out: str | None) -> str:
        """Send the spec and the code, and nothing else of the user's. Returns the job's id."""
        command = ["python", "-m", "prisim", "run", SPEC_FILE, *(["--out", out] if out else [])]
        storage = os.environ.get("PRISIM_STORAGE")
        with tempfile.TemporaryDirectory() as folder, self._reaching():
            # Apart from the spec, so that unchanged code keeps its compiled kernels between jobs.
            working_dir, modules = Path(folder, "job"), Path(folder, "code")
            working_dir.mkdir()
            (working_dir / SPEC_FILE).write_text(yaml.safe_dump(spec, sort_keys=False))
            for code in code_to_ship():
                if code.is_dir():
                    skipped = shutil.ignore_patterns("__pycache__", ".*")
                    shutil.copytree(code, modules / code.name, ignore=skipped)
                else:
                    shutil.copy(code, working_dir)
            return self._client.submit_job(
                entrypoint=shlex.join(command),
                runtime_env={
                    "working_dir": str(working_dir),
                    "py_modules": [str(package) for package in modules.iterdir()],
                    "env_vars": {"PRISIM_STORAGE": storage} if storage else {},
                },
            )

    def follow(self, job_id: str) -> tuple[str, int]:
        """Copy the job's log to standard error until it ends. Returns its state and exit status."""

        async def tail() -> None:
            async for lines in self._client.tail_job_logs(job_id):
                print(lines, end="", file=sys.stderr, flush=True)

        # A broken log stream says nothing about the job, so its status is asked for apart.
        with suppress(aiohttp.ClientError, OSError, RuntimeError):
            asyncio.run(tail())
        answered = time.monotonic()
        while True:
            try:
                job = self._client.get_job_info(job_id)
                answered = time.monotonic()
                if job.status.is_terminal():
                    break
            except requests.ConnectionError:
                if time.monotonic() - answered > PATIENCE_S:
                    raise JobError(
                        f"Lost {self.address}; the state of {job_id} is unknown."
                    ) from None
            time.sleep(1)
        if job.status == JobStatus.FAILED and job.driver_exit_code not in (1, 2):
            print(str(job.message).partition("\n")[0], file=sys.stderr)
        failed = 2 if job.driver_exit_code == 2 else 1
        statuses = {JobStatus.SUCCEEDED: 0, JobStatus.STOPPED: 130, JobStatus.FAILED: failed}
        return job.status.value.lower(), statuses[job.status]
