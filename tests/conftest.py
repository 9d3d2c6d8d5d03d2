import subprocess
import sys

import pytest
from hypothesis import settings

from prisim.distributed.connect import connected

settings.register_profile("prisim", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("prisim")


@pytest.fixture(scope="session")
def ray_session():
    """One embedded Ray for all tests, since starting it takes seconds."""
    with connected("local"):
        yield


@pytest.fixture
def cli(tmp_path):
    """Run `prisim` in a process of its own, in an empty folder."""

    def run(*arguments, status=0, **options):
        command = [sys.executable, "-m", "prisim", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert done.returncode == status, done.stderr
        return done

    return run
