import json
import os

import numpy as np
import pytest


def test_a_file_of_intervals_gives_its_levels_without_ray_or_torch(cli, tmp_path):
    noise = np.random.default_rng(0).uniform(-0.05, 0.05, 1000)
    pri_us = np.r_[1000 + 20 * (np.arange(1000) % 34) + noise, 2660, 3100, 412]
    np.savetxt(tmp_path / "train.txt", np.c_[pri_us.cumsum(), pri_us], header="toa_us pri_us")
    done = cli(
        *("cluster", "train.txt", "--metric", "euclidean", "--out", "out", "--json"),
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
    )
    result = json.loads(done.stdout)
    assert (result["n_clusters"], result["n_outliers"]) == (34, 3)
    assert result["lambda"] == pytest.approx(19.90, rel=0.005)
    assert "leaving out 'toa_us' (time)" in done.stderr
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "polars" in imported
    assert not imported & {"ray", "torch"}


def test_a_bad_cell_gives_one_message(cli, tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n0,1\nNaN,2\n1,3\n")
    [message] = cli("cluster", "t.csv", "--columns", "x, y", status=2).stderr.splitlines()
    assert "line 3, column 'x'" in message
