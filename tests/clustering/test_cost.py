import logging

import numpy as np
import pytest

from prisim.clustering import cost
from prisim.clustering.linkage import linkage
from prisim.errors import InputError


def phantom_points(count, width):
    """They take no memory, but reading them would take long."""
    return np.broadcast_to(0.0, (count, width))


@pytest.fixture
def known_speed(monkeypatch):
    """A machine that takes 1 µs for each point and 10 ns for each ordered pair."""
    monkeypatch.setattr(cost, "_time_sample", lambda _, size, __: 1e-6 * size + 1e-8 * size**2)


def test_too_many_points_are_refused():
    with pytest.raises(InputError, match="limit of 1,000,000,000"):
        linkage(phantom_points(10**12, 3))


def test_more_than_memory_can_cluster_is_refused(monkeypatch):
    monkeypatch.setattr(cost, "total_memory", lambda: 16e9)
    with pytest.raises(InputError, match=r"needs about \d+ GB, and prisim may use 16 GB"):
        linkage(phantom_points(10**8, 3))
    cost.require_room(10**8, 3, "single", on_ray=True)


@pytest.mark.parametrize(
    ("method", "width", "quadratic"),
    [
        ("single", 3, False),
        ("complete", 6, False),
        ("ward", 1, False),
        ("average", 1, False),
        ("average", 2, True),
        ("single", 20, True),
    ],
)
def test_only_quadratic_work_is_estimated(method, width, quadratic):
    seconds = cost.expected_seconds(np.random.default_rng(0).random((300, width)), method)
    assert seconds >= 0 if quadratic else seconds is None


def test_estimate_extrapolates_the_samples(known_speed):
    points = np.zeros((10**6, 2))
    assert cost.expected_seconds(points, "average", cores=4) == pytest.approx((1 + 10**4) / 4)
    assert cost.expected_seconds(np.zeros((10**5, 8)), "ward", cores=1) == pytest.approx(100, 0.3)


def test_a_long_wait_is_announced(known_speed, caplog, monkeypatch):
    monkeypatch.setattr(cost, "logger", logging.getLogger("listened to"))
    linkage(np.zeros((1000, 3)), "average")
    linkage(np.zeros((99_000, 3)), "ward")
    assert not caplog.messages
    linkage(np.zeros((10**6, 3)), "average")
    assert "1,000,000 points in 3 columns takes up to quadratic time: expect about" in caplog.text
