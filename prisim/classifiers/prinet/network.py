"""prinet's network: a small convolutional stack for each view of a sequence, and one head."""

from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import numpy as np
import torch
from pydantic import Field
from torch import nn

from prisim.classifiers.interface import Network
from prisim.classifiers.prinet.features import COURSE, DETAIL, ENDS, FRAMES, SIZES, fill_features
from prisim.pulses.sequences import Sequences

ROWS_PER_THREAD = 64  # fewer are not worth starting one for


class Prinet(Network):
    name: Literal["prinet"] = "prinet"
    width: int = Field(default=16, ge=2, le=256)
    """Layers have two to five times this many filters."""
    epochs: int = Field(default=3, ge=1, le=100_000)
    batch_size: int = Field(default=256, ge=2, le=2**20)
    learning_rate: float = Field(default=3e-3, gt=0, le=1)
    schedule: Literal["constant", "one_cycle"] = "one_cycle"
    weight_decay: float = Field(default=0.05, ge=0)

    def features(self, sequences: Sequences) -> np.ndarray:
        rows = np.empty((len(sequences.offsets) - 1, ENDS[-1]), np.int8)
        threads = max(1, min(torch.get_num_threads(), len(rows) // ROWS_PER_THREAD))

        def fill(thread: int) -> None:
            start, stop = (len(rows) * each // threads for each in (thread, thread + 1))
            fill_features(sequences.pri_us, sequences.offsets[start : stop + 1], rows[start:stop])

        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(fill, range(threads)))
        return rows

    def build(self, class_count: int) -> nn.Module:
        return _Module(self.width, class_count)


class _Stack(nn.Module):
    """Convolutions along one view, as (filters, size, stride), then mean and max pooling."""

    def __init__(self, view: tuple[int, int], *layers: tuple[int, int, int]) -> None:
        super().__init__()
        self.view, self.layers = view, nn.Sequential()
        inputs = view[1]
        for filters, size, stride in layers:
            # In 2-D, channels last: torch's fast 16-bit kernels exist for that layout only.
            self.layers.append(nn.Conv2d(inputs, filters, (1, size), (1, stride), (0, size // 2)))
            self.layers.append(nn.ReLU(inplace=True))
            inputs = filters
        self.layers.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.outputs = 2 * inputs

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        maps = self.layers(_floats(rows).view(-1, 1, *self.view).permute(0, 3, 1, 2))
        peaks = nn.functional.max_pool2d(maps, maps.shape[2:]).flatten(1)
        return torch.cat([maps.permute(0, 2, 3, 1).flatten(1, 2).mean(1), peaks], 1)


def _floats(rows: torch.Tensor) -> torch.Tensor:
    device = rows.device.type
    mixed = torch.is_autocast_enabled(device)
    dtype = torch.get_autocast_dtype(device) if mixed else torch.float32
    return rows.to(dtype, memory_format=torch.contiguous_format, copy=True).mul_(1 / 64)


class _Module(nn.Module):
    def __init__(self, width: int, class_count: int) -> None:
        super().__init__()
        two, three, four, five = (width * times for times in (2, 3, 4, 5))
        stacks = [
            _Stack(DETAIL, (three, 3, 2), (three, 3, 2), (four, 3, 2), (four, 3, 2), (five, 3, 2)),
            _Stack(COURSE, (two, 5, 2), (three, 3, 2), (four, 3, 2), (four, 5, 2)),
            _Stack(FRAMES, (two, 3, 1), (two, 5, 2)),
        ]
        self.stacks = nn.ModuleList(stacks)
        self.totals = nn.Sequential(nn.Linear(SIZES[-1], 8 * width), nn.ReLU(inplace=True))
        pooled = sum(stack.outputs for stack in stacks) + 8 * width
        self.head = nn.Sequential(
            nn.Linear(pooled, 12 * width),
            nn.ReLU(inplace=True),
            nn.Linear(12 * width, 6 * width),
            nn.ReLU(inplace=True),
            nn.Linear(6 * width, class_count),
        )
        # Shallow enough to do without batch norm, given weights that keep the variance.
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer is not self.head[-1]:
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        *views, totals = rows.split(SIZES, dim=1)
        pooled = [stack(view) for stack, view in zip(self.stacks, views, strict=True)]
        return self.head(torch.cat([*pooled, self.totals(_floats(totals))], 1))
