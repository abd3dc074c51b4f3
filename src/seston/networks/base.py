"""What the training loop and the exporter may expect of every network."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import torch
from pydantic import BaseModel
from torch import Tensor, nn

type Layer = list[nn.Parameter]


class Options(BaseModel, extra="forbid", frozen=True):
    """A method's own recipe keys."""

    weights: str = "pretrained"
    """`pretrained` downloads them, `random` asks for none, and anything else is a folder."""


@dataclass(frozen=True)
class Task:
    classes: list[str]
    input_size: int
    descriptions: Mapping[str, str] = field(default_factory=dict)


class Output(NamedTuple):
    scores: Tensor
    features: Tensor
    extras: Tensor | None = None
    """A value per object for each of the network's `extra_columns`."""


class Stage(NamedTuple):
    """A module whose output is laid out like the image."""

    module: nn.Module
    prefix_tokens: int = 0
    has_channels_last: bool = False


class Network(nn.Module):
    """Maps images (B×3×S×S, from 0 to 1) and their log sizes (B×2) to scores and features.

    It does so in two halves, so that training can compute a frozen first half only once.
    """

    options_type: ClassVar[type[Options]]
    reads_descriptions: ClassVar[bool] = False
    per_class: ClassVar[tuple[str, ...]] = ()
    """How the names start of those parameters that have a row for each class."""

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__()
        self.extra_columns: list[str] = []
        self.notes: list[str] = []
        """What the user should know about how this network was built."""
        self._still: list[nn.Module] = []

    def encode(self, images: Tensor) -> Tensor:
        raise NotImplementedError

    def decide(self, encoded: Tensor, sizes: Tensor) -> Output:
        raise NotImplementedError

    def pretrained_stacks(self) -> list[list[Layer]]:
        """Each pretrained network's layers, from the input up. All other parameters are new."""
        raise NotImplementedError

    def spatial_stages(self) -> list[list[Stage]]:
        """Each branch's stages, from the input up, for Grad-CAM."""
        raise NotImplementedError

    def forward(self, inputs: Tensor, sizes: Tensor, is_encoded: bool = False) -> Output:
        return self.decide(inputs if is_encoded else self.encode(inputs), sizes)

    def freeze_early_layers(self, share: float) -> None:
        """Their batch statistics still adapt to the new images, and gradients still pass."""
        for stack in self.pretrained_stacks():
            for layer in stack[: round(share * len(stack))]:
                for parameter in layer:
                    parameter.requires_grad_(False)

    def hold_still(self, module: nn.Module) -> None:
        """Freeze a part wholly, its batch statistics and dropout included."""
        self._still.append(module.requires_grad_(False).eval())

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        for module in self._still:
            module.eval()
        return self


def zeroed[Affine: (nn.Linear, nn.Conv2d)](layer: Affine) -> Affine:
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


def as_images(pixels: Tensor) -> Tensor:
    """From bytes with channels last, as pictures are stored, to a network's input."""
    return pixels.permute(0, 3, 1, 2).float() / 255


class Normalise(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, mean: tuple[float, ...], std: tuple[float, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    def forward(self, images: Tensor) -> Tensor:
        return (images - self.mean) / self.std
