"""Our layers and trees against torch's and scikit-learn's."""

from copy import deepcopy
from itertools import pairwise
from unittest import mock

import numpy as np
import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeClassifier
from torch import nn

from prisim.classifiers.baselines.mitigation import track
from prisim.classifiers.baselines.sdt import Sdt
from prisim.classifiers.cnn.network import Cnn
from prisim.classifiers.cnn.stack import run_stack
from prisim.pulses.sequences import Sequences


@example(40, [4, 3], 1000, 1)
@given(
    st.sampled_from([1, 5, 16, 35]),
    st.lists(st.sampled_from([1, 3, 4, 9, 32]), min_size=1, max_size=3),
    st.integers(16, 200),
    st.integers(1, 3),
)
def test_the_stack_of_convolutions_equals_torchs_layers(count, filters, length, threads):
    torch.manual_seed(length)
    ours = Cnn(filters=filters, length=length).build(7).convolutions
    for norm in ours[1::2]:
        nn.init.normal_(norm.weight), nn.init.normal_(norm.bias)
    theirs = deepcopy(ours).double()
    rows, upstream = torch.randn(count, length) + 5, torch.randn(count, length, filters[-1])

    def outcome(stack, run):
        maps = run()
        maps.backward(upstream.to(maps.dtype))
        stack.eval()
        with torch.no_grad():
            return [maps, run(), *(p.grad for p in stack.parameters()), *stack.buffers()]

    with mock.patch("torch.get_num_threads", return_value=threads):
        found = outcome(ours, lambda: run_stack(ours, rows))
    expected = outcome(theirs, lambda: theirs(rows.double()[:, None, None])[:, :, 0].mT)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=2e-3, check_dtype=False)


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
