"""The building blocks of the YOLOv10 paper (Wang and others, 2024)."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

_HEAD_WIDTH = 64


def conv(
    inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1, act: bool = True
) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False),
        nn.BatchNorm2d(outputs),
        nn.SiLU() if act else nn.Identity(),
    )


def depthwise(channels: int, kernel: int = 3, stride: int = 1, act: bool = True) -> nn.Sequential:
    return conv(channels, channels, kernel, stride, groups=channels, act=act)


def separable(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(depthwise(inputs), conv(inputs, outputs))


def decoupled_down(inputs: int, outputs: int) -> nn.Sequential:
    """SCDown: change the channels first, and then halve the resolution."""
    return nn.Sequential(conv(inputs, outputs), depthwise(outputs, stride=2, act=False))


class Residual(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


class LargeKernel(nn.Module):
    """A depthwise 7×7, with a parallel 3×3 that helps it to train."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.large, self.small = (depthwise(channels, k, act=False) for k in (7, 3))

    def forward(self, maps: Tensor) -> Tensor:
        return functional.silu(self.large(maps) + self.small(maps))

    @torch.no_grad()
    def folded(self) -> nn.Sequential:
        """One convolution that computes the same."""
        branches: list[Any] = [self.large, self.small]
        large, small = (nn.utils.fuse_conv_bn_eval(branch[0], branch[1]) for branch in branches)
        large.weight += functional.pad(small.weight, [2] * 4)
        large.bias += small.bias
        return nn.Sequential(large, nn.SiLU())


def block(kind: str, width: int) -> Residual:
    """`plain`, or a compact inverted block: `compact`, or `large` with a 7×7 in its middle."""
    if kind == "plain":
        return Residual(conv(width, width, 3), conv(width, width, 3))
    middle = LargeKernel(2 * width) if kind == "large" else depthwise(2 * width)
    return Residual(
        depthwise(width), conv(width, 2 * width), middle, conv(2 * width, width), depthwise(width)
    )


class SplitStage(nn.Module):
    """Half the channels pass through a chain of blocks, and every step's output is merged."""

    def __init__(self, inputs: int, outputs: int, depth: int, kind: str = "plain") -> None:
        super().__init__()
        self.split = conv(inputs, outputs)
        self.blocks = nn.ModuleList(block(kind, outputs // 2) for _ in range(depth))
        self.merge = conv((2 + depth) * outputs // 2, outputs)

    def forward(self, maps: Tensor) -> Tensor:
        parts = [self.split(maps)]
        latest = parts[0].chunk(2, dim=1)[1]
        for step in self.blocks:
            parts.append(latest := step(latest))
        return self.merge(torch.cat(parts, dim=1))


class PyramidPool(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow, self.merge = conv(channels, channels // 2), conv(2 * channels, channels)

    def forward(self, maps: Tensor) -> Tensor:
        pooled = [self.narrow(maps)]
        for _ in range(3):
            pooled.append(functional.max_pool2d(pooled[-1], 5, 1, 2))
        return self.merge(torch.cat(pooled, dim=1))


class SelfAttention(nn.Module):
    """Its queries and keys are half as wide as its values."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self._heads = max(1, channels // _HEAD_WIDTH)
        self._width = channels // self._heads
        self.project = conv(channels, 2 * channels, act=False)
        self.out = conv(channels, channels, act=False)

    def forward(self, maps: Tensor) -> Tensor:
        by_head = self.project(maps).reshape(maps.shape[0], self._heads, 2 * self._width, -1)
        half = self._width // 2
        queries, keys, values = by_head.split([half, half, self._width], dim=2)
        weights = (queries.transpose(2, 3) @ keys / half**0.5).softmax(dim=3)
        return self.out((values @ weights.transpose(2, 3)).reshape_as(maps))


class PartialAttention(nn.Module):
    """PSA: only half the channels pay for self-attention."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        half = channels // 2
        self.split, self.merge = conv(channels, channels), conv(channels, channels)
        self.attend = nn.Sequential(
            Residual(SelfAttention(half)),
            Residual(conv(half, channels), conv(channels, half, act=False)),
        )

    def forward(self, maps: Tensor) -> Tensor:
        plain, attended = self.split(maps).chunk(2, dim=1)
        return self.merge(torch.cat([plain, self.attend(attended)], dim=1))
