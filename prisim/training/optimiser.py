"""AdamW on a schedule, with Muon for convolutions on request."""

import math

import torch
from torch import nn

from prisim.classifiers.interface import Network

WARM_UP_SHARE = 0.15
# Five steps of Muon's usual polynomial bring every singular value near 1.
POLYNOMIAL, POLYNOMIAL_STEPS = (3.4445, -4.7750, 2.0315), 5


def scheduled(network: Network, done: float) -> float:
    """The share of the peak rate when the share `done` of all steps is behind."""
    if network.schedule == "constant":
        return 1
    if done < WARM_UP_SHARE:
        return done / WARM_UP_SHARE
    return (1 + math.cos(math.pi * (done - WARM_UP_SHARE) / (1 - WARM_UP_SHARE))) / 2


class Optimiser:
    def __init__(self, network: Network, module: nn.Module) -> None:
        self.network, self.by_muon = network, []
        by_share: dict[float, list[nn.Parameter]] = {}
        for name, weights in module.named_parameters():
            share = network.rate_share(name)
            mixes_channels = weights.ndim > 2 and weights.shape[1] > 1
            if network.muon_rate and mixes_channels and weights.requires_grad:
                self.by_muon.append(weights)
                share = 0  # Adam only keeps their momentum
            by_share.setdefault(share, []).append(weights)
        groups = [{"params": own, "share": share} for share, own in by_share.items()]
        self.adam = torch.optim.AdamW(groups, weight_decay=network.weight_decay, fused=True)

    @torch.no_grad()
    def step(self, done: float, scaler: torch.amp.GradScaler) -> None:
        """Use up the gradients."""
        now = scheduled(self.network, done)
        for group in self.adam.param_groups:
            group["lr"] = now * self.network.learning_rate * group["share"]
        scaler.step(self.adam)
        scaler.update()
        rate = now * (self.network.muon_rate or 0)
        for weights in (each for each in self.by_muon if each.grad is not None):
            direction = orthogonalised(self.adam.state[weights]["exp_avg"].flatten(1))
            weights.mul_(1 - rate * self.network.weight_decay)
            weights.sub_(direction.view(weights.shape), alpha=rate)
        self.adam.zero_grad()


def orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Nearly U Vᵀ of its SVD. torch's own Muon takes no convolutions, and works in bfloat16."""
    first, third, fifth = POLYNOMIAL
    matrix = matrix / (matrix.norm() + 1e-20)
    for _ in range(POLYNOMIAL_STEPS):
        gram = matrix @ matrix.T
        factor = torch.addmm(gram, gram, gram, beta=third, alpha=fifth)
        matrix = torch.addmm(matrix, factor, matrix, beta=first)
    return matrix
