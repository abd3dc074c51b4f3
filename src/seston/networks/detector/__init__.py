"""A detector to the design of YOLOv10, written from its paper. It needs no NMS."""

import copy
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from seston.networks.base import Layer, Network, Options, Task, as_images
from seston.networks.detector.blocks import LargeKernel
from seston.networks.detector.bodies import ON_A_BACKBONE, SIZES, Neck, OwnBody, PretrainedBody
from seston.networks.detector.head import BINS, Cells, Head
from seston.networks.detector.loss import MANY, head_loss


class DetectorOptions(Options, frozen=True):
    backbone: str
    size: Literal["n", "s", "m", "b", "l", "x"] | None = None
    """One of the paper's own networks, trained from nothing, in place of `backbone`."""
    crop_size: Annotated[int, Field(ge=64, le=2048, multiple_of=32)]
    """The side of the squares that training cuts from the resized images."""


class DetectorNetwork(Network):
    options_type = DetectorOptions

    def __init__(self, options: DetectorOptions, task: Task) -> None:
        super().__init__(options, task)
        shape = SIZES[options.size] if options.size else ON_A_BACKBONE
        widths = shape.widths[2:]
        self.body = (
            OwnBody(shape)
            if options.size
            else PretrainedBody(options.backbone, options.weights, widths[-1])
        )
        self.neck = Neck(self.body.widths, shape)
        box_width = max(4 * BINS, widths[0] // 4) if options.size else 2 * BINS
        self.one_to_one = Head(widths, len(task.classes), box_width)
        self.one_to_many = copy.deepcopy(self.one_to_one)

    def forward(self, images: Tensor, truths: list[Tensor]) -> Tensor:  # type: ignore[override]
        """The loss. Many cells a box teach the features well; one cell a box learns to be alone."""
        maps = self.neck(self.body(images))
        many, one = self.one_to_many(maps), self.one_to_one(maps)
        with torch.autocast(images.device.type, enabled=False):  # Boxes need every bit.
            return head_loss(many, truths, MANY) + head_loss(one, truths, 1)

    def pretrained_stacks(self) -> list[list[Layer]]:
        return [self.body.layers()]

    def deployed(self) -> nn.Module:
        return Deployed(copy.deepcopy(self).eval())


class Deployed(nn.Module):
    """From bytes to each cell's box and scores, by the one-to-one head alone."""

    def __init__(self, network: DetectorNetwork) -> None:
        super().__init__()
        self.body, self.neck, self.head = network.body, network.neck, network.one_to_one
        for name, module in list(self.named_modules()):
            if isinstance(module, LargeKernel):
                self.set_submodule(name, module.folded())
        self.eval()

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor]:
        cells: Cells = self.head(self.neck(self.body(as_images(pixels))))
        return cells.boxes(), cells.logits.sigmoid()
