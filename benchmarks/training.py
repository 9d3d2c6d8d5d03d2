"""Training `cnn` through Ray Train, beside eager float32 torch: python -m benchmarks.training"""

import argparse
import statistics
import tempfile
import time
from functools import partial
from itertools import pairwise

import numpy as np
import torch
from torch import nn

import prisim
from prisim.classifiers.cnn.network import Cnn
from prisim.classifiers.model import read_card
from prisim.distributed.connect import connected
from prisim.pulses.sequences import Sequences
from prisim.runs.resources import Resources
from prisim.simulation.recipe import Recipe
from prisim.simulation.shards import write_datasets
from prisim.storage.location import Location
from prisim.training.examples import Examples
from prisim.training.replica import Replica
from prisim.training.task import TrainingTask

BATCH = 128
EPOCHS = 4


def eager_cnn():
    """The paper's network as one would first write it."""
    layers = []
    for inputs, outputs in pairwise((1, *Cnn().filters)):
        layers += [nn.Conv1d(inputs, outputs, 3, padding=1), nn.BatchNorm1d(outputs), nn.ReLU()]
    dense = [nn.Dropout(0.7), nn.Linear(4000, 256), nn.ReLU(), nn.Linear(256, 7)]
    return nn.Sequential(*layers, nn.Flatten(), *dense)


def median_rate(work, sequences, device):
    """Sequences per second, over three passes after a warm-up."""
    seconds = []
    for _ in range(EPOCHS):
        started = time.perf_counter()
        work()
        if device == "cuda":
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - started)
    return sequences / statistics.median(seconds[1:])


def eager_rates(features, device):
    """Training and inference, with the data already on the device and no validation."""
    module = eager_cnn().to(device)
    optimiser = torch.optim.Adam(module.parameters(), 1e-4)
    batches = features[:, None].to(device).split(BATCH)
    targets = (torch.arange(BATCH) % 7).to(device)

    def train():
        for batch in batches:
            optimiser.zero_grad()
            nn.functional.cross_entropy(module(batch), targets).backward()
            optimiser.step()

    @torch.inference_mode()
    def infer():
        module.eval()
        for batch in batches:
            module(batch)

    return [median_rate(work, len(features), device) for work in (train, infer)]


def loading_rate(task, device):
    """Batches alone, with nothing cached: read, checked, made into features, moved, shuffled."""
    replica = Replica(device=torch.device(device))
    examples = Examples(task.train, task.classifier, task.classes, replica, BATCH, cache_bytes=0)
    rng = np.random.default_rng(0)
    return median_rate(lambda: sum(1 for _ in examples.shuffled(rng)), task.train.rows, device)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    per_class = 4096 if device == "cpu" else 20_480

    sample = Sequences.from_table(prisim.simulate(per_class=per_class // 8, seed=0))
    eager_training, eager_inference = eager_rates(torch.from_numpy(Cnn().features(sample)), device)

    def show(label, speed, baseline):
        print(f"{label:<58}{speed:>9,.0f} sequences/s {speed / baseline:6.2f}×")

    show(
        f"Eager float32 training, {torch.get_num_threads()} threads", eager_training, eager_training
    )
    with tempfile.TemporaryDirectory() as temp:
        folder = Location.of(temp)
        sizes = {"train": per_class, "validation": per_class // 10}
        sets = write_datasets({folder / s: Recipe(per_class=n, split=s) for s, n in sizes.items()})
        task = TrainingTask(Cnn(epochs=EPOCHS, batch_size=BATCH), *sets, folder / "model")
        with connected("local"):
            from prisim.distributed.train import train_on_ray

            train_on_ray([task], Resources(device=device), folder)
        card = read_card(task.folder)
        steady = sets[0].rows / statistics.median(epoch.seconds for epoch in card.history[1:])
        show(f"Ray Train with validation, {card.hardware}", steady, eager_training)
        show(
            "Streaming the shards alone, against that training", loading_rate(task, device), steady
        )
        if device == "cpu":
            rows = sample.pri_us.reshape(-1, 1000)
            show("Eager float32 inference", eager_inference, eager_inference)
            for name, model in (("the shipped prinet", None), ("cnn", task.folder.path)):
                ours = median_rate(partial(prisim.classify, rows, model), len(rows), device)
                show(f"prisim.classify with {name}", ours, eager_inference)


if __name__ == "__main__":
    main()
