import json

import polars as pl
import pyarrow.parquet as pq
import pytest

import prisim
from prisim.errors import InputError
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location, StorageError

SHORT = {"name": "paper", "length": 20}
RECIPE = Recipe(scenario=SHORT, per_class=1100, seed=4)


def write(folder, recipe=RECIPE, **options):
    return write_datasets({Location.of(folder): recipe}, **options)


def shards(folder):
    return {file: file.stat().st_ino for file in sorted(folder.glob("*.parquet"))}


def test_shards_hold_the_rows_that_simulate_returns(tmp_path):
    write(folder := tmp_path / "set [1] *")
    rows = prisim.simulate(SHORT, per_class=1100, seed=4)
    assert prisim.load(folder).collect().equals(pl.DataFrame(rows))
    assert pq.read_table(list(shards(folder))).to_pydict() == rows.to_pydict()


def test_an_interrupted_set_is_refused_and_resumes_at_its_missing_shards(tmp_path):
    def one_then_fail(function, tasks, title):
        function(tasks[1])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, mapper=one_then_fail)
    with pytest.raises(InputError, match="unfinished"):
        prisim.load(tmp_path)
    before = shards(tmp_path)
    write(tmp_path)
    assert len(before) == 1
    assert before.items() < shards(tmp_path).items()
    assert prisim.load(tmp_path).collect().height == 7700


def test_a_damaged_shard_is_caught_and_repaired(tmp_path):
    write(tmp_path)
    shard = list(shards(tmp_path))[1]
    sound = shard.read_bytes()
    shard.write_bytes(sound[:5000] + bytes([sound[5000] ^ 1]) + sound[5001:])
    with pytest.raises(InputError, match=f"{shard.name} is damaged"):
        prisim.load(tmp_path)
    write(tmp_path)
    assert shard.read_bytes() == sound


def test_a_folder_that_holds_something_else_is_left_alone(tmp_path):
    write(tmp_path / "set")
    with pytest.raises(InputError, match="another scenario, size, seed or split"):
        write(tmp_path / "set", RECIPE.model_copy(update={"seed": 5}))
    with pytest.raises(InputError, match="other files"):
        write(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["set"]


def test_a_newer_format_is_refused_by_name(tmp_path):
    write(tmp_path)
    manifest = tmp_path / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 2}))
    with pytest.raises(InputError, match="data set format 2"):
        prisim.load(tmp_path)


def test_a_set_too_large_for_the_disk_is_refused_before_it_starts(tmp_path):
    with pytest.raises(StorageError, match="MB free"):
        write(tmp_path / "set", Recipe(per_class=5 * 10**8))
    assert not list(tmp_path.iterdir())
