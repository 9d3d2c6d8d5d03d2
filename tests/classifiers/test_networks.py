"""`cnn` against the paper, and the baselines' parts against known answers."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
import torch
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from prisim.classifiers.baselines.mitigation import track
from prisim.classifiers.baselines.sdt import Sdt
from prisim.classifiers.cnn.network import Cnn
from prisim.pulses.sequences import Sequences


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("with_gradients", [True, False])
def test_a_hook_on_any_layer_of_cnn_fires(training, with_gradients):
    module, fired = Cnn(length=64).build(7).train(training), []
    for layer in module.modules():
        layer.register_forward_hook(lambda layer, *_: fired.append(layer))
    with torch.set_grad_enabled(with_gradients):
        module(torch.rand(3, 64))
    assert Counter(fired) == Counter(module.modules())


def test_mixed_precision_keeps_small_differences_between_intervals():
    torch.manual_seed(0)
    module = Cnn(filters=(8, 4), length=64).build(7)
    stagger = 1 - 0.001 * (torch.arange(64) % 2)
    seen = []
    module.convolutions[0].register_forward_hook(lambda *call: seen.append(call[-1]))
    for mixed in (False, True):
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            logits = module(stagger.repeat(2, 1))
    assert logits.dtype == torch.bfloat16
    assert seen[0].equal(seen[1])


def test_cnn_gives_the_gradient_of_its_input():
    module, rows = Cnn(length=64).build(7).eval(), torch.rand(3, 64, requires_grad=True)
    logits = module(rows)
    logits.sum().backward()
    assert rows.grad.any()
    with torch.no_grad():
        torch.testing.assert_close(module(rows), logits)


def test_cnn_is_the_papers_architecture():
    module = Cnn().build(7)
    widths = [tuple(m.weight.shape) for m in module.modules() if isinstance(m, nn.Conv2d)]
    dense = [tuple(m.weight.shape) for m in module.modules() if isinstance(m, nn.Linear)]
    filters = [1, 32, 32, 16, 16, 8, 8, 4, 4]
    assert widths == [(out, into, 1, 3) for into, out in pairwise(filters)]
    assert dense == [(256, 4000), (7, 256)]
    assert Cnn().features(Sequences.of([np.arange(1.0, 1001)]))[0, [0, -1]] == pytest.approx(
        [0.001, 1]
    )


def test_dropout_drops_its_share_and_keeps_the_mean():
    [dropout] = [m for m in Cnn().build(7).modules() if isinstance(m, nn.Dropout)]
    first, second = dropout(torch.ones(200, 4000)), dropout(torch.ones(200, 4000))
    assert (first == 0).float().mean() == pytest.approx(0.7, abs=0.003)
    assert (first * second).mean() == pytest.approx(1, abs=0.02)
    assert dropout.eval()(first).equal(first)


def test_the_tree_answers_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    features, fresh = rng.random((2, 2000, 5), dtype=np.float32)
    targets = (features[:, 0] * 2 + features[:, 1] + rng.random(2000)).astype(int)
    module = Sdt().build(4)
    Sdt().fit(module, features, targets)
    tree = DecisionTreeClassifier(
        criterion="entropy", max_depth=8, min_samples_leaf=10, random_state=0
    )
    assert (
        module(torch.from_numpy(fresh)).argmax(1).tolist()
        == tree.fit(features, targets).predict(fresh).tolist()
    )


def test_the_track_ignores_lost_and_spurious_pulses():
    pri_us = np.repeat([100.0, 300.0], 32)
    pri_us[::4] *= 2
    pri_us[1::4] *= np.linspace(0.1, 0.9, 16)
    course = track(Sequences.of([pri_us, pri_us[::-1]]))
    assert course.step.tolist() == [0, 0, 1, 0, 0, 0, -1, 0]
