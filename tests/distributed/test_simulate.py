import os
from functools import partial

import pytest

from prisim.errors import InputError, JobError
from prisim.runs.resources import Resources
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location

pytestmark = pytest.mark.usefixtures("ray_session")


def test_any_number_of_workers_writes_identical_data(tmp_path):
    from prisim.distributed.actors import map_on_actors
    from prisim.distributed.placement import Placement

    recipe = Recipe(scenario="field", per_class=1300, seed=8)
    [serial] = write_datasets({Location.of(tmp_path / "serial"): recipe})
    for workers in (1, 2):
        folder = Location.of(tmp_path / str(workers))
        mapper = partial(map_on_actors, placement=Placement(workers, 0.5))
        [written] = write_datasets({folder: recipe}, mapper)
        written.verify()
        assert written.manifest == serial.manifest


def test_a_dead_actors_item_is_run_again_but_not_for_ever(tmp_path):
    from prisim.distributed.actors import map_on_actors
    from prisim.distributed.placement import Placement

    def square(number):
        if number < 0 or (number == 2 and not (tmp_path / "died").exists()):
            (tmp_path / "died").touch()
            os._exit(1)
        return number**2

    assert map_on_actors(square, range(4), "Squares", Placement(1, 1)) == [0, 1, 4, 9]
    with pytest.raises(JobError, match="keep dying"):
        map_on_actors(square, [-1], "Squares", Placement(1, 1))


@pytest.mark.parametrize("field", ["workers", "train_workers", "cpus_per_worker"])
def test_an_impossible_request_is_refused_by_name(field):
    from prisim.distributed.placement import actor_placement, training_placement

    with pytest.raises(InputError, match=f"resources.{field}"):
        actor_placement(request := Resources(**{field: 9999})), training_placement(request)
