"""What two Ray Train workers hold, against one process. One group serves every check."""

import numpy as np
import pytest
import torch

from prisim.classifiers.cnn.network import Cnn
from prisim.storage.location import Location
from prisim.training.loop import backward, train_network
from prisim.training.replica import Replica
from prisim.training.task import TrainingTask

# An odd batch, so that the workers' shares differ.
NETWORK = Cnn(filters=(8, 4), length=64, dropout=0, epochs=2, batch_size=33, mixed_precision=False)


def gradients(batch, replica):
    torch.manual_seed(0)
    frozen = NETWORK.build(7).eval()
    synchronised = replica.synchronised(frozen)
    backward(synchronised, batch, NETWORK, 33, replica, torch.amp.GradScaler(enabled=False))
    return [parameter.grad for parameter in frozen.parameters()]


@pytest.fixture(scope="module")
def ranks(ray_session, sets, tmp_path_factory):
    import sys

    import ray

    from prisim.distributed.placement import Placement
    from prisim.distributed.train import run_group

    ray.cloudpickle.register_pickle_by_value(sys.modules[__name__])
    folder = tmp_path_factory.mktemp("group")
    task = TrainingTask(NETWORK, *sets, Location.of(folder))

    def work(replica):
        import psutil

        train, validation = task.examples(replica, NETWORK.batch_size)
        batches = list(train.shuffled(np.random.default_rng(replica.rank)))
        state = train_network(NETWORK, 7, train, validation, task.folder, replica, task.go_on)
        seen = {
            "batches": batches,
            "gradients": gradients(batches[0], replica),
            "state": state.module.state_dict(),
            "validation": [epoch.validation_accuracy for epoch in state.history],
            "listening": [
                c.laddr.ip for c in psutil.Process().net_connections() if c.status == "LISTEN"
            ],
        }
        torch.save(seen, folder / f"{replica.rank}.pt")

    run_group(work, Placement(2, 0.5), task.folder)
    return [torch.load(folder / f"{rank}.pt") for rank in range(2)]


def test_ranks_see_disjoint_data(ranks):
    first, second = (
        {row.numpy().tobytes() for x, _ in rank["batches"] for row in x} for rank in ranks
    )
    assert not first & second
    assert len(first | second) == 4200 // 33 * 33


def test_ranks_hold_equal_parameters_and_scores(ranks):
    torch.testing.assert_close(ranks[0]["state"], ranks[1]["state"], rtol=0, atol=0)
    assert ranks[0]["validation"] == ranks[1]["validation"]


def test_two_workers_gradients_match_ones(ranks):
    whole = [torch.cat(part) for part in zip(*(rank["batches"][0] for rank in ranks), strict=True)]
    for rank in ranks:
        torch.testing.assert_close(
            rank["gradients"], gradients(whole, Replica()), rtol=1e-4, atol=1e-7
        )


def test_no_worker_listens_beyond_loopback(ranks):
    assert {ip.removeprefix("::ffff:") for rank in ranks for ip in rank["listening"]} == {
        "127.0.0.1"
    }
