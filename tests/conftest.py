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


@pytest.fixture(scope="session")
def sets(tmp_path_factory):
    """A small training and validation set of `paper`, with short sequences."""
    import torch

    from prisim.simulation.recipe import Recipe
    from prisim.simulation.shards import write_datasets
    from prisim.storage.location import Location

    # Threads gain nothing on models this small, and spin when the machine is busy.
    torch.set_num_threads(1)
    folder = Location.of(tmp_path_factory.mktemp("sets"))
    scenario = {"name": "paper", "length": 256}
    return write_datasets(
        {
            folder / split: Recipe(scenario=scenario, per_class=size, split=split)
            for split, size in (("train", 600), ("validation", 100))
        }
    )


@pytest.fixture(scope="session")
def small_model(sets, tmp_path_factory):
    from prisim.classifiers.baselines.sdt import Sdt
    from prisim.storage.location import Location
    from prisim.training.task import TrainingTask, train

    folder = tmp_path_factory.mktemp("model")
    train(TrainingTask(Sdt(), *sets, Location.of(folder)))
    return folder
