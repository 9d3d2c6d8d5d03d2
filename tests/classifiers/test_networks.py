"""Our layers and trees against torch's and scikit-learn's."""

from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from prisim.classifiers.cnn import Cnn
from prisim.classifiers.fused_norm import BatchNormReLU
from prisim.classifiers.mitigation import track
from prisim.classifiers.sdt import Sdt
from prisim.data.sequences import Sequences


@given(st.integers(2, 9), st.sampled_from([1, 3, 4, 32, 300]), st.integers(16, 700), st.booleans())
def test_fused_batch_norm_equals_torchs(rows, channels, length, channels_last):
    torch.manual_seed(length)
    x = (torch.randn(rows, channels, 1, length) + 5).bfloat16()
    x = x.contiguous(memory_format=torch.channels_last) if channels_last else x
    upstream = torch.randn(x.shape).bfloat16()
    ours, theirs = BatchNormReLU(channels), nn.BatchNorm2d(channels)
    nn.init.normal_(ours.weight), nn.init.normal_(ours.bias)
    theirs.load_state_dict(ours.state_dict())
    theirs.double()
    results = []
    for layer, given_x in ((ours, x.clone()), (theirs, x.double())):
        out = layer(given_x.requires_grad_()).relu()
        out.backward(upstream.to(out.dtype))
        with torch.no_grad():
            frozen = layer.eval()(given_x).relu()
        gradients = given_x.grad, layer.weight.grad, layer.bias.grad
        results.append([out, frozen, *gradients, *layer.buffers()])
    torch.testing.assert_close(*results, rtol=0.005, atol=0.002, check_dtype=False)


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
