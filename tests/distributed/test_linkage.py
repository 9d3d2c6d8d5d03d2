import itertools
import os
import signal

import numpy as np
import pytest
import ray

from prisim.clustering.engine.solving import solve
from prisim.clustering.linkage import METHODS, linkage
from prisim.distributed.linkage import linkage_on_ray, ray_team
from prisim.errors import InputError, JobError
from tests.clustering import oracles

pytestmark = pytest.mark.usefixtures("ray_session")

BLOBS = oracles.untied_points("blobs", 5000, 3, seed=0)
POINT_SETS = (
    BLOBS,
    oracles.quantised_points(400, 3, 6),
    oracles.awkward_points("growing gaps", 50),
    np.zeros((50, 2)),
    np.array([[0.0], [1], [2], [3]]),
    np.array([[1.0], [2], [0], [3]]),
)


def kill_process_of(actor):
    os.kill(ray.get(actor.run.remote(lambda _: os.getpid())), signal.SIGKILL)


@pytest.mark.parametrize("workers", [2, 5])
def test_workers_give_the_tree_of_one_process(workers):
    expected = {method: [linkage(points, method) for points in POINT_SETS] for method in METHODS}
    with ray_team("average", workers, threads=1) as team:
        for method in METHODS:
            for points, tree in zip(POINT_SETS, expected[method], strict=True):
                found, work = solve(points, method, team)
                np.testing.assert_array_equal(found, tree)
                if points is BLOBS:
                    assert len(work) == workers
                    assert max(work) < 1.3 * sum(work) / workers


def test_workers_with_several_threads():
    tree, work = linkage_on_ray(BLOBS, "single", "mahalanobis", workers=2, threads=2)
    np.testing.assert_array_equal(tree, linkage(BLOBS, "single", "mahalanobis"))
    assert min(work) > 0


def test_killed_workers_lose_nothing():
    with ray_team("single", workers=2, threads=2) as team:
        for victim, method in enumerate(["average", "single"]):
            expected, expected_work = linkage(BLOBS, method), solve(BLOBS, method, team)[1]
            doomed, rounds = team.actors[victim], itertools.count()

            def kill_in_second_round(_merges, doomed=doomed, rounds=rounds):
                if next(rounds) == 1:
                    kill_process_of(doomed)

            tree, work = solve(BLOBS, method, team, kill_in_second_round)
            assert team.actors[victim] is not doomed
            np.testing.assert_array_equal(tree, expected)
            assert work == expected_work


def test_work_that_kills_every_worker_fails_the_job(monkeypatch):
    monkeypatch.setattr("prisim.distributed.linkage.MAX_DEATHS", 2)
    with ray_team("single", workers=1, threads=1) as team, pytest.raises(JobError, match="dying"):
        team.create(lambda: os._exit(1), [()])


@pytest.mark.parametrize(
    ("points", "workers", "message"),
    [([0, np.nan], 2, "row 1"), ([0, 1], 0, "at least 1"), ([0, 1], 10**6, "too many")],
)
def test_bad_requests_are_refused(points, workers, message):
    with pytest.raises(InputError, match=message):
        linkage_on_ray(points, "single", "euclidean", workers=workers)
