from copy import deepcopy

import pytest
import torch
from scipy.fft import dct

from prisim.classifiers.cnn.network import Cnn
from prisim.training.optimiser import Optimiser, orthogonalised


@pytest.mark.parametrize("shape", [(32, 96), (4, 12), (20, 6)])
def test_orthogonalising_keeps_the_singular_vectors_and_evens_the_values(shape):
    matrix = 1e-6 * torch.randn(shape, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    values = left.T @ orthogonalised(matrix) @ right.T
    torch.testing.assert_close(values, values.diag().diag(), atol=1e-3, rtol=0)
    assert values.diag().tolist() == pytest.approx([1] * min(shape), abs=0.35)
    assert not orthogonalised(0 * matrix).any()


def test_each_layer_steps_by_its_own_rule():
    network = Cnn(length=32, muon_rate=0.03, learning_rate=0.01, hidden_rate=0.1, dropout=0)
    torch.manual_seed(0)
    module = network.build(7)
    before = deepcopy(module.state_dict())
    module(torch.rand(8, 32)).square().sum().backward()
    gradient = module.convolutions[2].weight.grad.flatten(1)
    Optimiser(network, module).step(0, torch.amp.GradScaler(enabled=False))
    moved = {name: before[name] - value for name, value in module.state_dict().items()}
    # Adam's first step is the rate times the gradient's sign.
    assert moved["dense.3.weight"].abs().max() == pytest.approx(0.01, rel=1e-3)
    assert moved["dense.1.weight"].abs().max() == pytest.approx(0.001, rel=1e-3)
    expected = 0.03 * orthogonalised(gradient)
    torch.testing.assert_close(moved["convolutions.2.weight"].flatten(1), expected)


def test_smooth_weights_and_their_gradients_have_only_slow_cosines():
    module = Cnn(length=50, smooth_waves=5, difference_start=True).build(7)
    module(torch.rand(3, 50)).square().sum().backward()
    weights = module.dense[1].weight
    for values in (weights.detach(), weights.grad):
        sizes = abs(dct(values.view(256, 50, 4).numpy(), axis=1)).max(axis=(0, 2))
        assert sizes[5:].max() < 1e-4 * sizes[:5].min()
    sums = module.convolutions[0].weight.sum(3).flatten()
    assert sums[::2].abs().max() < 1e-6 < sums[1::2].abs().min()
