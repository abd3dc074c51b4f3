"""Muon (Jordan et al., 2024), scaled to share AdamW's learning rate (Liu et al., 2025).

PyTorch's own takes no convolutions, and computes in bfloat16, which most processors lack.
"""

from typing import Any

import torch
from timm.models._efficientnet_blocks import SqueezeExcite
from torch import Tensor, nn

_MOMENTUM = 0.95
_ADAMW_STEP_SIZE = 0.2
_ROUNDS = 5
_QUINTIC = 3.4445, -4.775, 2.0315

# Wider matrices cost more to orthogonalise than the rest of a step.
_SHORTER_SIDES = range(16, 257)


class Muon(torch.optim.AdamW):
    """Groups marked `orthogonal` step equally in all directions of their momentum."""

    def __init__(self, groups: list[dict[str, Any]], lr: float, betas: tuple[float, float]) -> None:
        super().__init__(groups, lr, betas, fused=True)
        self._step_supports_amp_scaling = False  # So gradients arrive unscaled.

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for weight in group["params"] if group["orthogonal"] else []:
                if weight.grad is not None:
                    self._move(weight, weight.grad, group["lr"], group["weight_decay"])
                    weight.grad = None  # AdamW then leaves it alone.
        super().step()

    def _move(self, weight: Tensor, gradient: Tensor, rate: float, decay: float) -> None:
        if not (state := self.state[weight]):
            state.update(step=torch.zeros(()), exp_avg=torch.zeros_like(weight))
        momentum = state["exp_avg"].lerp_(gradient, 1 - _MOMENTUM)
        update = orthogonalised(gradient.lerp(momentum, _MOMENTUM).flatten(1))
        length = rate * _ADAMW_STEP_SIZE * max(update.shape) ** 0.5
        weight.mul_(1 - rate * decay).sub_(update.reshape(weight.shape), alpha=length)


def orthogonalised(matrix: Tensor) -> Tensor:
    """All singular values near 1. Newton and Schulz's rounds run on the small Gram matrix."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    gram, (linear, cubic, quintic) = matrix @ matrix.T, _QUINTIC
    product = torch.eye(len(gram), device=gram.device)
    for _ in range(_ROUNDS):
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal().add_(linear)
        product, gram = factor @ product, factor @ gram @ factor
    return product @ matrix


def mixing_weights(module: nn.Module) -> set[Tensor]:
    """Those of the convolutions that mix channels, but for gates, which see one value an image."""
    if isinstance(module, nn.Conv2d):
        suits = module.groups == 1 and min(module.weight.flatten(1).shape) in _SHORTER_SIDES
        return {module.weight} if suits else set()
    children = [] if isinstance(module, SqueezeExcite) else module.children()
    return {weight for child in children for weight in mixing_weights(child)}
