"""Reaching Ray: a cluster if one is named, else a private one for the length of the job.

Ray is imported inside the functions, after its environment is in place.
"""

import logging
import os
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from prisim.distributed.isolation import environment, isolated_environment
from prisim.errors import InputError, JobError
from prisim.memory import total_memory
from prisim.plugins import code_to_ship
from prisim.runs.places import in_submitted_job
from prisim.storage.location import Location, StorageError

MAX_TEMP_PATH = 24  # Ray's sockets go below it, and a socket's path may have 107 bytes
MAX_OBJECT_STORE_BYTES = 8 * 2**30
KEPT_LOGS = ("raylet.err", "gcs_server.err", "worker-*.err", "worker-*.out")


@contextmanager
def connected(
    address: str | None = None,
    out: Location | None = None,
    *,
    logs: Location | None = None,
    logical_gpus: int | None = None,
) -> Iterator[None]:
    """Keep Ray connected. Every node must reach `out`; Ray's own messages go to the file `logs`."""
    address = address or os.environ.get("RAY_ADDRESS")
    embedded = address in (None, "local")
    short = len(tempfile.gettempdir()) <= MAX_TEMP_PATH
    with ExitStack() as stack:
        temp = tempfile.TemporaryDirectory(
            prefix="prisim-", dir=None if short else "/tmp", ignore_cleanup_errors=True
        )
        scratch = Path(stack.enter_context(temp))
        variables = isolated_environment(scratch) if embedded else {}
        stack.enter_context(environment({k: v for k, v in variables.items() if k != "HOME"}))
        import ray

        from prisim.distributed.nodes import require_shared

        if not ray.is_initialized():
            stack.enter_context(_logging_to(scratch, logs))
            stack.callback(_disconnect, set(psutil.Process().children(recursive=True)))
            if embedded:
                with environment(variables):
                    _start(scratch, logical_gpus)
            else:
                _attach(str(address))
        if out:
            require_shared(out)
        try:
            yield
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, InputError | JobError):
                raise error.cause from error
            raise


def _start(scratch: Path, logical_gpus: int | None) -> None:
    import ray
    from ray._private import ray_constants

    # Read from the environment at import, which may have happened before we set it.
    ray_constants.ENABLE_RAY_CLUSTER = False
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    ray.init(
        address="local",
        num_gpus=logical_gpus,
        include_dashboard=False,
        object_store_memory=min(total_memory() // 4, MAX_OBJECT_STORE_BYTES),
        configure_logging=False,
        log_to_driver=False,
        _temp_dir=str(scratch),
    )


def _attach(address: str) -> None:
    import ray

    if "://" in address and not in_submitted_job():
        raise InputError(
            f"{address} is not a Ray head's HOST:PORT. Use `prisim submit` to send a job to it."
        )
    # A submitted job's code is already on every node.
    code = {} if in_submitted_job() else {"py_modules": [str(path) for path in code_to_ship()]}
    try:
        ray.init(address=address, runtime_env=code, configure_logging=False, log_to_driver=False)
    except (ConnectionError, ray.exceptions.AuthenticationError) as error:
        raise JobError(f"Cannot join Ray at {address}: {error}") from error


def _disconnect(not_ours: set[psutil.Process]) -> None:
    import ray

    with _uninterrupted():
        ours = set(psutil.Process().children(recursive=True)) - not_ours
        ray.shutdown()
        # Busy workers outlive the shutdown, and so does whatever a half-finished start began.
        for process in ours:
            with suppress(psutil.NoSuchProcess):
                process.kill()


@contextmanager
def _uninterrupted() -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(
                signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN)
            )
        yield


@contextmanager
def _logging_to(scratch: Path, logs: Location | None) -> Iterator[None]:
    ray_logger = logging.getLogger("ray")
    before = ray_logger.handlers
    handler = logging.FileHandler(scratch / "driver.log")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    ray_logger.handlers = [handler]
    try:
        yield
    finally:
        ray_logger.handlers = before
        handler.close()
        files = [scratch / "driver.log"]
        for pattern in KEPT_LOGS:
            files += sorted(scratch.glob(f"session_latest/logs/{pattern}"))
        if logs:
            # Failing to keep the logs must not hide why the job failed.
            with suppress(StorageError):
                parts = [f"== {file.name}\n".encode() + file.read_bytes() for file in files]
                logs.write(b"".join([logs.read() if logs.exists() else b"", *parts]))
