import shutil
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import pdist, squareform

from prisim.errors import InputError
from prisim.storage.location import StorageError
from prisim.workflows.catalogue import parse_job, read_job

POINTS = np.random.default_rng(0).standard_normal((50, 3)) * [1, 100, 0.01]


def run(tmp_path, points=POINTS, **fields):
    pl.DataFrame(np.array(points)).write_parquet(tmp_path / "t.parquet")
    fields = {"kind": "distances", "data": str(tmp_path / "t.parquet"), "tile_rows": 16} | fields
    return parse_job(fields, "test").run(str(tmp_path / "out"))


def matrix(tmp_path):
    tiles = tmp_path / "out" / "tiles"
    side = range(round(len(list(tiles.iterdir())) ** 0.5))
    return np.block([[np.load(tiles / f"{i:05d}-{j:05d}.npy") for j in side] for i in side])


@pytest.mark.parametrize("metric", ["euclidean", "seuclidean", "mahalanobis"])
def test_tiles_make_scipys_matrix(tmp_path, metric):
    result = run(tmp_path, metric=metric)
    np.testing.assert_allclose(matrix(tmp_path), squareform(pdist(POINTS, metric)), rtol=1e-9)
    assert (result["tiles"], result["bytes"]) == (16, 50 * 50 * 8)


@pytest.mark.parametrize(("origin", "step"), [(0, 1e200), (0, 1e-200), (9.4e9, 2**-10)])
def test_distances_are_exact_at_any_scale(tmp_path, origin, step):
    run(tmp_path, origin + step * np.array([0, 1, 4]), metric="euclidean")
    np.testing.assert_allclose(matrix(tmp_path)[0], [0, step, 4 * step], rtol=1e-15)


def test_distances_that_overflow_their_type_are_refused(tmp_path):
    with pytest.raises(InputError, match="too large for float32"):
        run(tmp_path, [0, 1e200], metric="euclidean", dtype="float32")


def test_a_resumed_job_writes_only_the_missing_tiles_on_ray(tmp_path, ray_session):
    fields = {"use_ray": "always", "dtype": "float32", "metric": "euclidean"}
    run(tmp_path, **fields)
    tiles = sorted((tmp_path / "out" / "tiles").iterdir())
    kept = {tile: tile.stat().st_ino for tile in tiles[4:]}
    for tile in tiles[:4]:
        tile.unlink()
    run(tmp_path, **fields)
    assert np.array_equal(matrix(tmp_path), squareform(pdist(POINTS)).astype(np.float32))
    assert {tile: tile.stat().st_ino for tile in kept} == kept


def test_a_matrix_that_will_not_fit_is_refused_up_front(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"200,000 points takes 320\.0 GB, and max_gb is 100"):
        run(tmp_path, np.arange(200_000.0))
    with pytest.raises(InputError, match="Raise tile_rows"):
        run(tmp_path, np.arange(2000.0), tile_rows=1)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=19_999))
    with pytest.raises(StorageError, match="free"):
        run(tmp_path)
    assert not (tmp_path / "out").exists()


def test_the_example_job_runs(tmp_path):
    result = read_job("jobs/distances.yaml").run(str(tmp_path / "out"))
    assert matrix(tmp_path).shape == (result["n_points"],) * 2
