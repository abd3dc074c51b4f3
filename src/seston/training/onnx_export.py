"""Export a network to ONNX, and check that nothing was lost on the way."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from seston.common.errors import SestonError
from seston.common.progress import quietly
from seston.inference.engine import Engine, Floats, OnnxSession
from seston.networks.base import Network, as_images
from seston.sources.pictures import Pixels

OPSET = 18
_TOLERANCE = 5e-3


class FromBytes(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor, sizes: Tensor) -> tuple[Tensor, ...]:
        return tuple(part for part in self.network(as_images(pixels), sizes) if part is not None)


def export_onnx(network: Network, path: Path, squares: Pixels, sizes: Floats) -> None:
    """Write the float graph. It is traced on two images and checked on all that are given."""
    deployed = FromBytes(network).eval()
    inputs = torch.tensor(squares), torch.tensor(sizes)
    names = ["pixels", "sizes", "scores", "features", *["extras"] * bool(network.extra_columns)]
    trace(deployed, (inputs[0][:2], inputs[1][:2]), path, {name: {0: "batch"} for name in names})
    _check(deployed, inputs, Engine(path, len(squares)).run(squares, sizes).scores)


def export_detector(deployed: nn.Module, path: Path, picture: Pixels) -> None:
    """It is traced on another shape than it is checked on, since frames come in any."""
    cells = {0: "batch", 1: "cells"}
    axes = {"pixels": {0: "batch", 1: "height", 2: "width"}, "boxes": cells, "scores": cells}
    trace(deployed, (torch.zeros(2, 160, 224, 3, dtype=torch.uint8),), path, axes)
    boxes, _ = OnnxSession(path)({"pixels": picture[None]})
    _check(deployed, (torch.tensor(picture)[None],), boxes)


@torch.no_grad()
def trace(
    deployed: nn.Module, inputs: tuple[Tensor, ...], path: Path, axes: dict[str, dict[int, str]]
) -> None:
    """`axes` names the inputs and then the outputs."""
    with quietly():  # The check says whether tracing went wrong.
        torch.onnx.export(
            deployed,
            inputs,
            path,
            input_names=list(axes)[: len(inputs)],
            output_names=list(axes)[len(inputs) :],
            dynamic_axes=axes,
            opset_version=OPSET,
            dynamo=False,  # Tracing takes a second; the newer exporter takes many of the budget's.
        )


@torch.no_grad()
def _check(deployed: nn.Module, inputs: tuple[Tensor, ...], exported: Floats) -> None:
    expected = deployed(*inputs)[0].numpy()
    gap = np.abs(exported - expected).max()
    if not gap <= _TOLERANCE * max(1, np.abs(expected).max()):
        raise SestonError(
            f"The ONNX graph's scores differ from PyTorch's by {gap:.3g}, so no model was saved. "
            "Choose another backbone."
        )
