"""Gated fusion: several pretrained branches, each behind its own input attention."""

from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seston.common.errors import SestonError
from seston.networks.attention import SpatialAttention
from seston.networks.backbone import Backbone, nearest_side
from seston.networks.base import Layer, Network, Options, Output, Stage, Task, zeroed

_FUSED_WIDTH = 256
_HIDDEN_WIDTH = 128
_DROPOUT = 0.3


class FusionOptions(Options, frozen=True):
    backbones: Annotated[list[str], Field(min_length=1)]
    combine: Literal["gate", "concatenate"] = "gate"
    attention: bool = True
    native_sizes: bool = False
    """Give each branch the size that it was pretrained at, and not the nearest to the input's."""
    frozen_branches: list[Annotated[int, Field(ge=1)]] = Field(default=[])
    """Branch numbers, from 1."""


class Branch(nn.Module):
    def __init__(self, number: int, name: str, options: FusionOptions, input_size: int) -> None:
        super().__init__()
        self.side = nearest_side(name, None if options.native_sizes else input_size)
        title = f"Input attention {number}, {name.partition('.')[0]}"
        self.attention = SpatialAttention(title) if options.attention else None
        self.backbone = Backbone(name, options.weights, self.side)
        width = self.backbone.width
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, _FUSED_WIDTH))
        self._resizes = self.side != input_size

    def forward(self, images: Tensor) -> Tensor:
        if self.attention is not None:
            images = images * (0.5 + self.attention(images))
        if self._resizes:
            images = functional.interpolate(images, (self.side, self.side), mode="bilinear")
        return self.backbone(images)


class Fusion(Network):
    options_type = FusionOptions
    per_class = ("head.4.",)

    def __init__(self, options: FusionOptions, task: Task) -> None:
        super().__init__(options, task)
        count = len(options.backbones)
        if max(options.frozen_branches, default=0) > count:
            raise SestonError(f"frozen_branches goes past the last of the {count} branches.")
        self.branches = nn.ModuleList(
            Branch(number, name, options, task.input_size)
            for number, name in enumerate(options.backbones, start=1)
        )
        for number in options.frozen_branches:
            self.hold_still(self._branches[number - 1].backbone)
        self.gate = None
        if options.combine == "gate" and count > 1:
            self.gate = zeroed(nn.Linear(count * _FUSED_WIDTH, count))
            self.extra_columns = [
                f"gate_{number}_{name.partition('.')[0]}"
                for number, name in enumerate(options.backbones, start=1)
            ]
        width = _FUSED_WIDTH * (count if self.gate is None else 1)
        self.head = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, _HIDDEN_WIDTH),
            nn.GELU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(_HIDDEN_WIDTH, len(task.classes)),
        )

    def encode(self, images: Tensor) -> Tensor:
        return torch.cat([branch(images) for branch in self._branches], dim=1)

    def decide(self, encoded: Tensor, sizes: Tensor) -> Output:
        features = encoded.split([branch.backbone.width for branch in self._branches], dim=1)
        projected = [b.project(f) for b, f in zip(self._branches, features, strict=True)]
        joined = torch.cat(projected, dim=1)
        if self.gate is None:
            return Output(self.head(joined), joined)
        gates = self.gate(joined).softmax(dim=1)
        fused = (gates[:, :, None] * torch.stack(projected, dim=1)).sum(dim=1)
        return Output(self.head(fused), fused, gates)

    def spatial_stages(self) -> list[list[Stage]]:
        return [branch.backbone.stages() for branch in self._branches]

    def pretrained_stacks(self) -> list[list[Layer]]:
        return [branch.backbone.layers() for branch in self._branches]

    @property
    def _branches(self) -> list[Branch]:
        return [branch for branch in self.branches if isinstance(branch, Branch)]
