import os
import subprocess
import sys

import pytest

from prisim.storage import parquet
from prisim.storage.location import Location
from tests.integration.services import free_ports

pytestmark = pytest.mark.integration

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def test_a_full_disk_is_named_and_leaves_only_whole_files(tmp_path):
    if subprocess.run([*OWN_MOUNTS, "true"]).returncode:
        pytest.skip("needs a mount namespace")
    (tmp_path / "disk").mkdir()
    script = """
        mount -t tmpfs -o size=25m tmpfs disk
        "$0" -m prisim simulate --scenario field --per-class 3000 --workers 1 --out disk/set
        status=$?; cp -r disk/set left; exit $status
    """
    done = subprocess.run(
        [*OWN_MOUNTS, "sh", "-c", script, sys.executable],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr.strip().endswith("No space left on device."), done.stderr
    left = Location.of(tmp_path / "left")
    *shards, mark = left.names()
    assert mark == "unfinished.json"
    assert {parquet.decode((left / name).read()).num_rows for name in shards} == {3584}


def test_unreachable_storage_is_named(s3, cli):
    closed = os.environ | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_ports(1)[0]}"}
    done = cli("simulate", "--per-class", 9, "--out", s3 / "lost", status=1, env=closed)
    assert done.stderr.startswith(f"Error: Cannot reach {s3}/lost")
    assert not (s3 / "lost").exists()


def test_a_folder_that_another_node_cannot_see_is_refused(nodes, cli):
    # Each process has its own /proc/self, so only the driver sees this folder.
    options = ["--per-class", 9, "--address", nodes.cluster.gcs_address, "--out"]
    assert "does not see" in cli("simulate", *options, "/proc/self/cwd/local", status=2).stderr
    assert "rows: 63" in cli("simulate", *options, "shared").stdout
