"""Export a network to ONNX, and check that nothing was lost on the way."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from seston.common.errors import SestonError
from seston.common.progress import quietly
from seston.inference.engine import Engine, Floats
from seston.networks.base import Network, as_images
from seston.sources.pictures import Pixels

OPSET = 18
_TOLERANCE = 5e-3


class _FromBytes(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor, sizes: Tensor) -> tuple[Tensor, ...]:
        return tuple(part for part in self.network(as_images(pixels), sizes) if part is not None)


def export_onnx(network: Network, path: Path, squares: Pixels, sizes: Floats) -> None:
    """Write the float graph. It is traced on two images and checked on all that are given."""
    deployed = _FromBytes(network).eval()
    inputs = torch.tensor(squares), torch.tensor(sizes)
    names = ["pixels", "sizes", "scores", "features", *["extras"] * bool(network.extra_columns)]
    with torch.no_grad(), quietly():  # The check below says whether tracing went wrong.
        expected = deployed(*inputs)[0].numpy()
        torch.onnx.export(
            deployed,
            (inputs[0][:2], inputs[1][:2]),
            path,
            input_names=names[:2],
            output_names=names[2:],
            dynamic_axes={name: {0: "batch"} for name in names},
            opset_version=OPSET,
            dynamo=False,  # Tracing takes a second; the newer exporter takes many of the budget's.
        )
    gap = np.abs(Engine(path, len(squares)).run(squares, sizes).scores - expected).max()
    if not gap <= _TOLERANCE * max(1, np.abs(expected).max()):
        raise SestonError(
            f"The ONNX graph's scores differ from PyTorch's by {gap:.3g}, so no model was saved. "
            "Choose another backbone."
        )
