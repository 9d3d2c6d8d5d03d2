from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from prisim.classifiers.baselines.ifnn import Ifnn
from prisim.classifiers.baselines.tnn import Tnn
from prisim.classifiers.cnn.network import Cnn
from prisim.classifiers.model import CARD, Model, read_card, weights_checksum
from prisim.storage.location import Location
from prisim.training.checkpoint import CHECKPOINT, PROGRESS, epochs_so_far
from prisim.training.examples import Examples
from prisim.training.loop import Diverged
from prisim.training.replica import Replica
from prisim.training.task import TrainingTask, train

TINY = Cnn(filters=(4, 4), hidden=16, length=64, epochs=3, schedule="one_cycle", learning_rate=0.01)


class Outage(Exception):
    pass


def fail_after_first_epoch(epoch):
    raise Outage


@pytest.mark.parametrize(
    "device",
    [
        "cpu",
        pytest.param(
            "cuda",
            marks=[
                pytest.mark.gpu,
                pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"),
            ],
        ),
    ],
)
@pytest.mark.parametrize(
    "recipe", [{"mixed_precision": False}, {"muon_rate": 0.01, "hidden_rate": 0.1}], ids=str
)
def test_a_resumed_training_equals_an_unbroken_one(sets, tmp_path, device, recipe):
    replica = Replica(device=torch.device(device))
    network = TINY.model_copy(update=recipe)
    whole, broken = (TrainingTask(network, *sets, Location.of(tmp_path / n)) for n in "ab")
    with torch.backends.cudnn.flags(enabled=True, deterministic=True):
        train(whole, replica)
        with pytest.raises(Outage):
            train(replace(broken, go_on=fail_after_first_epoch), replica)
        [first] = epochs_so_far(broken.folder)
        assert not (broken.folder / CARD).exists()
        train(broken, replica)
    assert read_card(broken.folder).history[0] == first
    assert weights_checksum(broken.folder) == weights_checksum(whole.folder)


def test_progress_follows_the_checkpoint_before_a_resumed_training_goes_on(
    sets, tmp_path, monkeypatch
):
    task = TrainingTask(TINY, *sets, Location.of(tmp_path), go_on=fail_after_first_epoch)
    for _ in range(2):
        (task.folder / PROGRESS).remove()
        with pytest.raises(Outage):
            train(task)
        assert len(epochs_so_far(task.folder)) == 1
    (task.folder / CHECKPOINT).remove()
    monkeypatch.setattr("prisim.training.loop.backward", Mock(side_effect=Outage))
    with pytest.raises(Outage):
        train(task)
    assert epochs_so_far(task.folder) == []


def test_the_best_epoch_is_kept_not_the_last(sets, tmp_path, monkeypatch):
    scores = iter([(1, 0.5), (1, 0.9), (1, 0.7)] * 2)
    monkeypatch.setattr("prisim.training.loop.score", lambda *_: next(scores))
    full, cut = (TrainingTask(TINY, *sets, Location.of(tmp_path / n)) for n in "ab")
    train(full)
    train(replace(cut, go_on=lambda epoch: epoch.epoch < 2))
    assert Model.open(full.folder).card.best.epoch == len(read_card(cut.folder).history) == 2
    assert weights_checksum(cut.folder) == weights_checksum(full.folder)


def test_divergence_is_an_error_not_a_model(sets, tmp_path):
    task = TrainingTask(Tnn(epochs=2, weight_decay=1e30), *sets, Location.of(tmp_path))
    with pytest.raises(Diverged, match="learning_rate"):
        train(task)
    assert not task.finished


def rows_of(batches):
    return [row.numpy().tobytes() for features, _ in batches for row in features]


@pytest.mark.parametrize(("workers", "batch_size"), [(1, 128), (2, 128), (3, 100), (5, 11)])
def test_ranks_get_disjoint_rows_in_equally_many_steps(sets, workers, batch_size):
    classes = Ifnn().classes_among(sets[0].modulations)
    ranks = [
        Examples(sets[0], TINY, classes, Replica(r, workers), batch_size) for r in range(workers)
    ]
    everything = [row for rank in ranks for row in rows_of(rank.in_order())]
    assert len(everything) == len(set(everything)) == 5 * 600
    epochs = [list(rank.shuffled(np.random.default_rng(0))) for rank in ranks]
    sizes = [sum(len(targets) for _, targets in step) for step in zip(*epochs, strict=True)]
    assert sizes == [batch_size] * (3000 // batch_size)
    assert len({row for epoch in epochs for row in rows_of(epoch)}) == sum(sizes)


def test_a_set_that_exceeds_the_cache_streams_the_same_batches(sets, monkeypatch):
    monkeypatch.setattr("prisim.training.examples.SHUFFLED_SHARDS", 1)
    classes = TINY.classes_among(sets[0].modulations)
    cached, streamed = (Examples(sets[0], TINY, classes, Replica(), 100, room) for room in (1e9, 0))
    for seed in (0, 1):
        batches = [
            rows_of(each.shuffled(np.random.default_rng(seed))) for each in (cached, streamed)
        ]
        assert batches[0] == batches[1]
        assert len(set(batches[0])) == 4200
    assert not streamed._cache
