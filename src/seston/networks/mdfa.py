"""MDFA: a vision transformer with multi-scale dilated convolution and dual attention."""

from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveInt
from timm.models.vision_transformer import VisionTransformer
from torch import Tensor, nn

from seston.common.errors import SestonError
from seston.networks.attention import SpatialAttention
from seston.networks.backbone import Backbone
from seston.networks.base import Layer, Network, Options, Output, Stage, Task, zeroed

_RATES = {"pixel": [6, 12, 18], "token": [1, 2, 3]}
_CHANNEL_REDUCTION = 16


class MdfaOptions(Options, frozen=True):
    backbone: str
    multi_scale: bool = True
    level: Literal["pixel", "token"] = "pixel"
    rates: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    dual_attention: bool = True
    attention_after: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    """Block numbers, from 1. Every third by default."""


class MultiScale(nn.Module):
    """Residual dilated convolutions side by side, mixed by a 1×1. It starts as the identity."""

    def __init__(self, channels: int, rates: list[int]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            zeroed(nn.Conv2d(channels, channels, 3, padding=rate, dilation=rate)) for rate in rates
        )
        self.mix = zeroed(nn.Conv2d(len(rates) * channels, channels, 1))
        with torch.no_grad():
            self.mix.weight[:, :, 0, 0] = torch.eye(channels).repeat(1, len(rates)) / len(rates)

    def forward(self, maps: Tensor) -> Tensor:
        return self.mix(torch.cat([branch(maps) + maps for branch in self.branches], dim=1))


class DualAttention(nn.Module):
    """Gates channels, then positions. Each gate is 2σ, so that it starts at exactly 1."""

    def __init__(self, channels: int, block: int) -> None:
        super().__init__()
        narrow = max(1, channels // _CHANNEL_REDUCTION)
        self.channel = nn.Sequential(
            nn.Linear(channels, narrow), nn.ReLU(), zeroed(nn.Linear(narrow, channels))
        )
        self.spatial = SpatialAttention(f"Attention after block {block}")

    def forward(self, maps: Tensor) -> Tensor:
        summaries = torch.stack([maps.mean(dim=(2, 3)), maps.amax(dim=(2, 3))], dim=1)
        evidence = self.channel(summaries).sum(dim=1)
        maps = maps * (2 * evidence.sigmoid())[:, :, None, None]
        return maps * (2 * self.spatial(maps))


class Mdfa(Network):
    options_type = MdfaOptions
    per_class = ("head.",)

    def __init__(self, options: MdfaOptions, task: Task) -> None:
        super().__init__(options, task)
        self.backbone = Backbone(options.backbone, options.weights, task.input_size)
        vit = self.backbone.body
        if not isinstance(vit, VisionTransformer):
            raise SestonError(
                f"mdfa needs a plain ViT as its backbone, and {options.backbone} is not."
            )
        self._grid = vit.patch_embed.grid_size
        self._prefix = vit.num_prefix_tokens
        self.on_pixels: nn.Module = nn.Identity()
        self.on_tokens: nn.Module | None = None
        if options.multi_scale:
            rates = options.rates or _RATES[options.level]
            if options.level == "pixel":
                self.on_pixels = MultiScale(3, rates)
            else:
                self.on_tokens = MultiScale(vit.embed_dim, rates)
            side = task.input_size if options.level == "pixel" else self._grid[0]
            if idle := [rate for rate in rates if rate >= side]:
                self.notes.append(
                    f"On a {side}×{side} grid, rates {idle} reach only padding, "
                    "so just their centre taps train."
                )
        blocks = _attended_blocks(options, len(vit.blocks))
        self.attention = nn.ModuleDict({str(n): DualAttention(vit.embed_dim, n) for n in blocks})
        self.head = zeroed(nn.Linear(vit.embed_dim, len(task.classes)))

    def tokens(self, images: Tensor) -> Tensor:
        """The last block's output, prefix tokens included."""
        vit = self.backbone.body
        tokens = vit.patch_embed(self.on_pixels(self.backbone.normalise(images)))
        if self.on_tokens is not None:
            tokens = self._on_grid(self.on_tokens, tokens).reshape_as(tokens)
        tokens = vit.norm_pre(vit._pos_embed(tokens))
        for number, block in enumerate(vit.blocks, start=1):
            tokens = block(tokens)
            if str(number) in self.attention:
                patches = self._on_grid(self.attention[str(number)], tokens[:, self._prefix :])
                tokens = torch.cat([tokens[:, : self._prefix], patches], dim=1)
        return tokens

    def encode(self, images: Tensor) -> Tensor:
        # The class token would give the last attention no gradient, and normalising each token
        # before pooling would cancel its spatial gate.
        pooled = self.tokens(images)[:, self._prefix :].mean(dim=1)
        return self.backbone.body.fc_norm(self.backbone.body.norm(pooled))

    def decide(self, encoded: Tensor, sizes: Tensor) -> Output:
        return Output(self.head(encoded), encoded)

    def spatial_stages(self) -> list[list[Stage]]:
        return [self.backbone.stages()]

    def pretrained_stacks(self) -> list[list[Layer]]:
        return [self.backbone.layers()]

    def _on_grid(self, module: nn.Module, patches: Tensor) -> Tensor:
        maps = patches.reshape(-1, *self._grid, patches.shape[-1]).permute(0, 3, 1, 2)
        return module(maps).flatten(2).transpose(1, 2)


def _attended_blocks(options: MdfaOptions, depth: int) -> list[int]:
    if not options.dual_attention:
        return []
    blocks = options.attention_after or list(range(3, depth + 1, 3))
    if max(blocks, default=0) > depth:
        raise SestonError(f"attention_after names block {max(blocks)}, but there are {depth}.")
    return blocks
