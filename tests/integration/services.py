"""Real services on loopback, started and stopped by their process ids."""

import json
import secrets
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import psutil

BUCKET = "prisim-test"


def wait_until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return found


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()


@contextmanager
def s3_server(folder):
    """SeaweedFS, with one bucket. Yields the variables that reach it."""
    from pyarrow.fs import S3FileSystem

    key, secret = secrets.token_hex(8), secrets.token_hex(20)
    user = {
        "name": "tests",
        "credentials": [{"accessKey": key, "secretKey": secret}],
        "actions": ["Admin"],
    }
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    options = [f"{s}.port{p}" for s in ("s3", "master", "volume", "filer") for p in ("", ".grpc")]
    ports = dict(zip(options, free_ports(len(options)), strict=True))
    command = [
        *("weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"),
        *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-s3.port.iceberg=0"),
        *("-master.volumeSizeLimitMB=1024", "-volume.max=50", "-master.electionTimeout=1s"),
        *(f"-{name}.localSocket={folder}/{name}.sock" for name in ("s3", "filer")),
        *(f"-{option}={port}" for option, port in ports.items()),
    ]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_a_file():
        assert server.poll() is None, (folder / "log").read_text()
        with suppress(OSError):
            client = S3FileSystem(
                access_key=key,
                secret_key=secret,
                region="us-east-1",
                endpoint_override=endpoint,
                allow_bucket_creation=True,
            )
            client.create_dir(BUCKET)
            with client.open_output_stream(f"{BUCKET}/ready") as stream:
                stream.write(b"ready")
            return True

    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, stdout=log, stderr=log) as server,
    ):
        try:
            wait_until(takes_a_file, "the S3 server")
            yield {
                "AWS_ENDPOINT_URL": endpoint,
                "AWS_REGION": "us-east-1",
                "AWS_ACCESS_KEY_ID": key,
                "AWS_SECRET_ACCESS_KEY": secret,
            }
        finally:
            server.kill()


class TwoNodes:
    """A Ray head and a second node, with one CPU each. Make it in an isolated environment."""

    def __init__(self):
        from ray.cluster_utils import Cluster

        port, agent_port = free_ports(2)
        self.address = f"http://127.0.0.1:{port}"
        self._others = set(psutil.Process().children(recursive=True))
        head = {
            "include_dashboard": True,
            "dashboard_port": port,
            "dashboard_agent_listen_port": agent_port,
            # A killed node counts as alive until its health checks have failed.
            "_system_config": {"health_check_period_ms": 1000, "health_check_initial_delay_ms": 0},
        }
        self.cluster = Cluster(initialize_head=True, head_node_args=self._node() | head)
        self.add_second()

    @staticmethod
    def _node():
        return {"num_cpus": 1, "object_store_memory": 300 * 2**20}

    def add_second(self):
        [port] = free_ports(1)
        # Its own copies of jobs' code: in a shared folder, each node would delete the other's.
        self.second = self.cluster.add_node(
            **self._node(), dashboard_agent_listen_port=port, runtime_env_dir_name=f"code-{port}"
        )

    def processes(self, text=""):
        """The cluster's processes whose command line holds `text`."""
        found = []
        for process in set(psutil.Process().children(recursive=True)) - self._others:
            with suppress(psutil.Error):
                if text in " ".join(process.cmdline()):
                    found.append(process)
        return found

    def kill_second(self):
        raylet = psutil.Process(self.second.all_processes["raylet"][0].process.pid)
        kill_all([raylet, *raylet.children(recursive=True)])
        self.cluster.remove_node(self.second, allow_graceful=False)

    def stop(self):
        processes = self.processes()
        self.cluster.shutdown()
        kill_all(processes)
