import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
import yaml

from prisim.distributed.isolation import environment, isolated_environment
from prisim.storage.location import Location
from tests.integration.services import BUCKET, TwoNodes, s3_server


@pytest.fixture(scope="session")
def s3():
    with (
        tempfile.TemporaryDirectory(prefix="s3-", dir="/tmp") as folder,
        environment({"AWS_EC2_METADATA_DISABLED": "true"}),
        s3_server(Path(folder)) as variables,
        environment(variables | {"PRISIM_STORAGE": f"s3://{BUCKET}/lab"}),
    ):
        yield Location.of(f"s3://{BUCKET}/lab")


@pytest.fixture(scope="session")
def nodes(s3):
    assert "ray" not in sys.modules, "run these tests alone, with `make test-integration`"
    with tempfile.TemporaryDirectory(prefix="ray-", dir="/tmp", ignore_cleanup_errors=True) as home:
        variables = isolated_environment(Path(home)) | {
            "RAY_TMPDIR": home,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        with environment(variables):
            started = TwoNodes()
            try:
                yield started
            finally:
                started.stop()


class Submitted:
    def __init__(self, process, log, out):
        self.process, self.log, self.out = process, log, out

    def _traceback(self):
        file = self.out / "logs/error.log"
        return bytes(file.read()).decode() if file.exists() else ""

    def finish(self, status=0):
        printed, _ = self.process.communicate(timeout=420)
        assert self.process.returncode == status, self.log.read_text() + self._traceback()
        return json.loads(printed or "null")


@pytest.fixture
def submit(nodes, s3, tmp_path):
    """Start `prisim submit` on a spec, with its results going to `name` on S3."""
    started = []

    def start(spec, name, *options):
        file, log = tmp_path / "job.yaml", tmp_path / f"{len(started)}.log"
        file.write_text(yaml.safe_dump(spec))
        command = [sys.executable, "-m", "prisim", "submit", file, "--address", nodes.address]
        with log.open("w") as stream:
            process = subprocess.Popen(
                [*command, "--out", name, "--json", *options],
                cwd=tmp_path,
                stdout=subprocess.PIPE,
                stderr=stream,
            )
        started.append(process)
        return Submitted(process, log, s3 / name)

    yield start
    for process in started:
        process.kill()
        process.wait()
