"""Spatial attention, which MDFA applies to tokens and fusion to pixels."""

import torch
from torch import Tensor, nn

from seston.networks.base import zeroed


class SpatialAttention(nn.Module):
    """σ(Conv7×7(channel mean, channel maximum)). It starts at one half everywhere."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title
        self.convolution = zeroed(nn.Conv2d(2, 1, 7, padding=3))

    def forward(self, maps: Tensor) -> Tensor:
        summary = [maps.mean(dim=1, keepdim=True), maps.amax(dim=1, keepdim=True)]
        return self.convolution(torch.cat(summary, dim=1)).sigmoid()
