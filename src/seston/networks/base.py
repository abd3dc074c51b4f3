"""What the training loop and the exporter may expect of every network."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import torch
from pydantic import BaseModel
from torch import Tensor, nn

Layer = list[nn.Parameter]


class Options(BaseModel, extra="forbid", frozen=True):
    """A method's own recipe keys."""

    weights: str = "pretrained"
    """`pretrained` downloads them, `random` asks for none, and anything else is a folder."""


@dataclass(frozen=True)
class Task:
    classes: list[str]
    input_size: int


class Output(NamedTuple):
    scores: Tensor
    features: Tensor


class Network(nn.Module):
    """Maps images (B×3×S×S, from 0 to 1) and their log sizes (B×2) to scores and features."""

    options_type: ClassVar[type[Options]]

    def __init__(self, options: Any, task: Task) -> None:
        super().__init__()

    def forward(self, images: Tensor, sizes: Tensor) -> Output:
        raise NotImplementedError

    def pretrained_stacks(self) -> list[list[Layer]]:
        """Each pretrained network's layers, from the input up. All other parameters are new."""
        raise NotImplementedError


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
