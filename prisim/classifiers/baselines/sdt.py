"""A reconstruction of Song et al. (2010): a decision tree on symbolised, denoised PRIs."""

from typing import ClassVar, Literal

import numpy as np
import torch
from pydantic import Field
from torch import nn

from prisim.classifiers.baselines.mitigation import track
from prisim.classifiers.interface import Fitted
from prisim.evaluation.classes import Classes
from prisim.pulses.sequences import Sequences

SYMBOLS = 8


class Sdt(Fitted):
    own_classes: ClassVar[Classes] = {name: (name,) for name in ("SLU", "SLD", "JIT", "DS", "WOB")}

    name: Literal["sdt"] = "sdt"
    depth: int = Field(default=8, ge=1, le=16)
    min_leaf: int = Field(default=10, ge=1)
    """The fewest training sequences in a leaf."""

    def features(self, sequences: Sequences) -> np.ndarray:
        course = track(sequences)
        low = course.spread(np.minimum.reduceat(course.pri_us, course.offsets[:-1]))
        high = course.spread(np.maximum.reduceat(course.pri_us, course.offsets[:-1]))
        symbols = np.floor(SYMBOLS * (course.pri_us - low) / (high - low + 1e-6 * high))
        shares = np.array([course.mean(symbols == symbol) for symbol in range(SYMBOLS)])
        jumps = symbols - course.earlier(symbols)
        step, before = course.step, course.earlier(course.step)
        columns = [
            -(shares * np.log2(np.maximum(shares, 1e-9))).sum(axis=0),
            shares.max(axis=0),
            course.mean(np.abs(jumps)),
            course.mean(jumps >= 2) - course.mean(jumps <= -2),
            course.mean(step),
            course.mean(step * before),
            course.mean(np.log(course.scatter_us / course.pri_us + 1e-6)),
            *(course.mean(step == sign) for sign in (-1, 0, 1)),
            *(course.mean((step == sign) & (before == sign)) for sign in (-1, 0, 1)),
        ]
        return np.stack(columns, axis=1, dtype=np.float32)

    def build(self, class_count: int) -> nn.Module:
        return _Tree(self.depth, class_count)

    def fit(self, module: nn.Module, features: np.ndarray, targets: np.ndarray) -> None:
        from sklearn.tree import DecisionTreeClassifier

        fitted = DecisionTreeClassifier(
            criterion="entropy",
            max_depth=self.depth,
            min_samples_leaf=self.min_leaf,
            random_state=0,
        ).fit(features, targets)
        tree = fitted.tree_
        nodes = np.arange(tree.node_count)
        is_leaf = tree.children_left < 0
        counts = np.zeros((tree.node_count, module.get_buffer("logits").shape[1]))
        counts[:, fitted.classes_] = tree.value[:, 0] * tree.n_node_samples[:, None]
        arrays = {
            "column": np.where(is_leaf, 0, tree.feature),
            "threshold": tree.threshold,
            "below": np.where(is_leaf, nodes, tree.children_left),
            "above": np.where(is_leaf, nodes, tree.children_right),
            # Half a count more for every class, so that no leaf is certain.
            "logits": np.log(counts + 0.5),
        }
        for name, values in arrays.items():
            module.get_buffer(name)[: len(nodes)] = torch.from_numpy(values.copy())


class _Tree(nn.Module):
    """A tree in arrays, so that it is stored like any network. A leaf is its own child."""

    column: torch.Tensor
    threshold: torch.Tensor
    below: torch.Tensor
    above: torch.Tensor
    logits: torch.Tensor

    def __init__(self, depth: int, class_count: int) -> None:
        super().__init__()
        self.depth = depth
        nodes = 2 ** (depth + 1)
        for name in ("column", "below", "above"):
            self.register_buffer(name, torch.zeros(nodes, dtype=torch.int64))
        self.register_buffer("threshold", torch.zeros(nodes, dtype=torch.float64))
        self.register_buffer("logits", torch.zeros(nodes, class_count))

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        node = self.column.new_zeros(len(features))
        for _ in range(self.depth):
            values = features.gather(1, self.column[node, None])[:, 0]
            node = torch.where(values <= self.threshold[node], self.below[node], self.above[node])
        return self.logits[node]
