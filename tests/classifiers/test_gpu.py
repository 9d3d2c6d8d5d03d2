"""Run with `make gpu`. Resuming on a GPU is in test_loop.py."""

import numpy as np
import pytest
import torch

from prisim.classifiers.cnn.network import Cnn
from prisim.classifiers.model import Model, read_card
from prisim.pulses.sequences import Sequences
from prisim.runs.resources import Resources
from prisim.storage.location import Location
from prisim.training.replica import Replica
from prisim.training.task import TrainingTask, train

GPUS = torch.cuda.device_count()
NETWORK = Cnn(length=256, epochs=4, batch_size=32, learning_rate=0.005)

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not GPUS, reason="no GPU")]


@pytest.mark.parametrize("precision", ["native", "float16", "float32"])
def test_a_gpu_trains_a_model_that_a_cpu_opens(sets, tmp_path, monkeypatch, precision):
    if precision == "float16":
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    network = NETWORK.model_copy(update={"mixed_precision": precision != "float32"})
    folder = Location.of(tmp_path)
    train(TrainingTask(network, *sets, folder), Replica(device=torch.device("cuda")))
    card = read_card(folder)
    assert card.hardware.endswith("float32" if precision == "float32" else "float16")
    assert card.best.validation_accuracy > 0.4
    sequences = Sequences.from_table(sets[1].read(sets[1].shards[0]))
    on_cpu, on_gpu = (Model.open(folder, d).probabilities(sequences) for d in ("cpu", "cuda"))
    assert np.abs(on_cpu - on_gpu).mean() < 0.01


@pytest.mark.parametrize("workers", [1, 2])
def test_ray_train_uses_nccl_on_gpus(ray_session, sets, tmp_path, workers):
    from prisim.distributed.placement import training_placement
    from prisim.distributed.train import run_group

    if workers > GPUS:
        pytest.skip("needs two GPUs")
    task = TrainingTask(NETWORK, *sets, Location.of(tmp_path))

    def work(replica):
        assert torch.distributed.get_backend() == "nccl"
        train(task, replica)

    run_group(
        work, training_placement(Resources(train_workers=workers, device="cuda")), task.folder
    )
    assert read_card(task.folder).hardware.startswith(f"{workers} × {torch.cuda.get_device_name()}")
    assert read_card(task.folder).best.validation_accuracy > 0.4
