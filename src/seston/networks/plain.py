"""A pretrained network and a linear head that also knows the object's size."""

import math

import torch
from torch import Tensor, nn

from seston.networks.backbone import Backbone
from seston.networks.base import Layer, Network, Options, Output, Task

_SIZE_FEATURES = 64


class PlainOptions(Options):
    backbone: str
    use_size: bool = True


class SizeFeatures(nn.Module):
    """Resizing hides how large an object is, which is often what tells two taxa apart.

    Each side is encoded by waves in its logarithm, so no unit or range needs fitting first.
    """

    frequencies: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("frequencies", math.pi / 8 * 2 ** torch.arange(4.0))
        self.mix = nn.Sequential(nn.Linear(16, _SIZE_FEATURES), nn.ReLU())

    def forward(self, sizes: Tensor) -> Tensor:
        angles = (sizes[:, :, None] * self.frequencies).flatten(1)
        return self.mix(torch.cat([angles.sin(), angles.cos()], dim=1))


class PlainNetwork(Network):
    options_type = PlainOptions

    def __init__(self, options: PlainOptions, task: Task) -> None:
        super().__init__(options, task)
        self.backbone = Backbone(options.backbone, options.weights, task.input_size)
        self.size = SizeFeatures() if options.use_size else None
        self.head = nn.Linear(
            self.backbone.width + _SIZE_FEATURES * options.use_size, len(task.classes)
        )
        nn.init.zeros_(self.head.weight)  # A random head's first gradients damage the backbone.

    def forward(self, images: Tensor, sizes: Tensor) -> Output:
        features = self.backbone(images)
        if self.size is not None:
            features = torch.cat([features, self.size(sizes)], dim=1)
        return Output(self.head(features), features)

    def pretrained_stacks(self) -> list[list[Layer]]:
        return [self.backbone.layers()]
