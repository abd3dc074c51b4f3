"""From an image to maps at strides 8, 16 and 32: a body, and the neck that mixes its maps."""

from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from seston.common.errors import SestonError
from seston.networks.backbone import Backbone
from seston.networks.base import Layer
from seston.networks.detector.blocks import (
    PartialAttention,
    PyramidPool,
    SplitStage,
    conv,
    decoupled_down,
)

STRIDES = (8, 16, 32)


class Shape(NamedTuple):
    widths: tuple[int, ...]
    """At strides 2 to 32."""
    depth: int
    compact: tuple[str, ...] = ()
    """The stages that are made of compact blocks."""
    has_large_kernels: bool = False

    def kind(self, stage: str) -> str:
        if stage not in self.compact:
            return "plain"
        return "large" if self.has_large_kernels else "compact"


_DEEP = "body32", "up32"
SIZES = {
    "n": Shape((16, 32, 64, 128, 256), 1, ("up32",), has_large_kernels=True),
    "s": Shape((32, 64, 128, 256, 512), 1, _DEEP, has_large_kernels=True),
    "m": Shape((48, 96, 192, 384, 576), 2, (*_DEEP, "up16")),
    "b": Shape((64, 128, 256, 512, 512), 2, (*_DEEP, "up16", "down16")),
    "l": Shape((64, 128, 256, 512, 512), 3, (*_DEEP, "up16", "down16")),
    "x": Shape((80, 160, 320, 640, 640), 3, (*_DEEP, "up16", "down16", "body16")),
}
ON_A_BACKBONE = Shape((0, 0, 48, 96, 128), 1)


class OwnBody(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.widths = shape.widths[2:]
        self.stem = conv(3, shape.widths[0], 3, 2)
        self.stages = nn.ModuleList()
        for stride, (inputs, outputs) in zip((4, *STRIDES), pairwise(shape.widths), strict=True):
            down = conv(inputs, outputs, 3, 2) if stride <= 8 else decoupled_down(inputs, outputs)
            depth = shape.depth * (2 if stride in (8, 16) else 1)
            stage = SplitStage(outputs, outputs, depth, shape.kind(f"body{stride}"))
            self.stages.append(nn.Sequential(down, stage))

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [self.stem(images)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[2:]

    def layers(self) -> list[Layer]:
        return []


class PretrainedBody(nn.Module):
    def __init__(self, name: str, weights: str, deepest_width: int) -> None:
        super().__init__()
        backbone = Backbone(name, weights, input_size=256)
        self.normalise = backbone.normalise
        self.body: Any = backbone.body
        stages = getattr(self.body, "feature_info", [])
        by_stride = {stage["reduction"]: (at, stage["num_chs"]) for at, stage in enumerate(stages)}
        if not by_stride.keys() >= set(STRIDES) or self.body.pretrained_cfg.get("fixed_input_size"):
            raise SestonError(f"A detector needs a convolutional backbone, and {name} is not one.")
        self._taken, widths = zip(*(by_stride[stride] for stride in STRIDES), strict=True)
        self.body.prune_intermediate_layers(list(self._taken), prune_head=True)
        self._layers = backbone.layers()
        self.narrow = conv(widths[-1], deepest_width)
        self.widths = *widths[:2], deepest_width

    def forward(self, images: Tensor) -> list[Tensor]:
        *shallow, deepest = self.body.forward_intermediates(
            self.normalise(images), list(self._taken), intermediates_only=True
        )
        return [*shallow, self.narrow(deepest)]

    def layers(self) -> list[Layer]:
        return self._layers


class Neck(nn.Module):
    """Pooling and attention on the deepest map, then a path down the strides and back up."""

    def __init__(self, inputs: tuple[int, ...], shape: Shape) -> None:
        super().__init__()
        fine, middle, coarse = shape.widths[2:]

        def stage(name: str, joined: int, outputs: int) -> SplitStage:
            return SplitStage(joined, outputs, shape.depth, shape.kind(name))

        self.context = nn.Sequential(PyramidPool(coarse), PartialAttention(coarse))
        self.down16 = stage("down16", coarse + inputs[1], middle)
        self.down8 = stage("down8", middle + inputs[0], fine)
        self.halve8, self.halve16 = conv(fine, fine, 3, 2), decoupled_down(middle, middle)
        self.up16 = stage("up16", fine + middle, middle)
        self.up32 = stage("up32", middle + coarse, coarse)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        coarse = self.context(maps[2])
        middle = self.down16(torch.cat([_doubled(coarse), maps[1]], dim=1))
        fine = self.down8(torch.cat([_doubled(middle), maps[0]], dim=1))
        middle = self.up16(torch.cat([self.halve8(fine), middle], dim=1))
        return [fine, middle, self.up32(torch.cat([self.halve16(middle), coarse], dim=1))]


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0)
