"""A pretrained network and a linear head that also knows the object's size."""

import math

import torch
from torch import Tensor, nn

from seston.networks.backbone import Backbone
from seston.networks.base import Layer, Network, Options, Output, Stage, Task, zeroed

_SIZE_FEATURES = 64


class PlainOptions(Options, frozen=True):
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
    per_class = ("head.",)

    def __init__(self, options: PlainOptions, task: Task) -> None:
        super().__init__(options, task)
        self.backbone = Backbone(options.backbone, options.weights, task.input_size)
        self.size = SizeFeatures() if options.use_size else None
        width = self.backbone.width + _SIZE_FEATURES * options.use_size
        # A random head's first gradients would damage the backbone.
        self.head = zeroed(nn.Linear(width, len(task.classes)))

    def encode(self, images: Tensor) -> Tensor:
        return self.backbone(images)

    def decide(self, encoded: Tensor, sizes: Tensor) -> Output:
        if self.size is not None:
            encoded = torch.cat([encoded, self.size(sizes)], dim=1)
        return Output(self.head(encoded), encoded)

    def spatial_stages(self) -> list[list[Stage]]:
        return [self.backbone.stages()]

    def pretrained_stacks(self) -> list[list[Layer]]:
        return [self.backbone.layers()]
