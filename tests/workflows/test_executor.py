import os

import polars as pl
import pytest

from prisim.errors import JobError
from prisim.runs.resources import Resources
from prisim.storage.location import Location
from prisim.workflows.catalogue import parse_job
from prisim.workflows.executor import RAY_WORTH_S, Executor

SCENES = {"scenario": {"kind": "mixture", "duration_s": 0.02}, "scenes": 1}
FLEET = {"scenario": {"name": "fleet", "copies": 3, "recordings": 3}, "scenes": 1}
SMALL = {"test_per_class": 5, "train_per_class": 5, "bands": [], "lengths": []}
JOBS = {
    "simulation": {"data": {"per_class": 2}},
    "clustering": {"data": "points.csv"},
    "distances": {"data": "points.csv", "tile_rows": 2},
    "sorting": {"data": SCENES},
    "identification": {"data": FLEET, "strangers": 1},
    "evaluation": {"models": ["prinet"], "data": SMALL | {"scenario": "paper"}},
}


@pytest.mark.parametrize(
    ("use_ray", "address", "resources", "seconds", "expected"),
    [
        ("auto", None, {}, RAY_WORTH_S - 1, False),
        ("auto", None, {}, RAY_WORTH_S + 1, True),
        ("auto", "head:6379", {}, 0, True),
        ("auto", None, {"workers": 1}, 0, True),
        ("auto", None, {"device": "cuda"}, 0, True),
        ("always", None, {}, 0, True),
        ("never", "head:6379", {"workers": 2}, 1e6, False),
    ],
)
def test_the_rule(tmp_path, use_ray, address, resources, seconds, expected):
    executor = Executor(Location.of(tmp_path), Resources(**resources), use_ray, address)
    assert executor.uses_ray(seconds) is expected


def test_results_come_in_order_from_this_process_or_from_ray(tmp_path, ray_session):
    def work(item):
        return item, os.getpid() == driver

    driver = os.getpid()
    for use_ray, here in (("never", True), ("always", False)):
        with Executor(Location.of(tmp_path), Resources(), use_ray) as executor:
            results = executor.map(work, [[3], [1], [3]], "Working", 0)
        assert results == [([3], here), ([1], here), ([3], here)]


@pytest.mark.parametrize("kind", JOBS)
def test_a_small_job_starts_no_ray_unless_a_cluster_is_named(kind, tmp_path, monkeypatch):
    def refuse(address, *_, **__):
        raise JobError(f"Asked for Ray at {address}.")

    monkeypatch.setattr("prisim.distributed.connect.connected", refuse)
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"x": [0, 1, 5, 6]}).write_csv("points.csv")
    job = parse_job({"kind": kind} | JOBS[kind], "test")
    assert job.run("here")["out"] == str(tmp_path / "here")
    with pytest.raises(JobError, match="Ray at the-cluster"):
        job.run("there", "the-cluster")
