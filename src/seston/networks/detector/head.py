"""An anchor-free head: for each cell, class scores and the distances to a box's four edges."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from seston.networks.detector.blocks import conv, separable
from seston.networks.detector.bodies import STRIDES

BINS = 16

_FIRST_SCORE = 0.005
_FIRST_DECAY_PER_BIN = 0.5


class Cells(NamedTuple):
    """The cells of all three maps, in one row."""

    logits: Tensor
    """B×cells×classes."""
    edges: Tensor
    """B×4×`BINS`×cells: logits of the distance, in strides, to the left, top, right and bottom."""
    centres: Tensor
    strides: Tensor

    def boxes(self) -> Tensor:
        bins = torch.arange(BINS, dtype=self.edges.dtype, device=self.edges.device)
        reach = (bins @ self.edges.softmax(dim=2)).transpose(1, 2) * self.strides
        return torch.cat([self.centres - reach[..., :2], self.centres + reach[..., 2:]], dim=2)


class Head(nn.Module):
    def __init__(self, widths: tuple[int, ...], classes: int, box_width: int) -> None:
        super().__init__()
        hidden = max(widths[0], min(classes, 100))
        self.classes, self.boxes = nn.ModuleList(), nn.ModuleList()
        for width in widths:
            scores, edges = nn.Conv2d(hidden, classes, 1), nn.Conv2d(box_width, 4 * BINS, 1)
            # Nearly every cell is background, and boxes start small enough to match small objects.
            scores.bias = nn.Parameter(torch.full((classes,), math.log(_FIRST_SCORE)))
            edges.bias = nn.Parameter(-_FIRST_DECAY_PER_BIN * torch.arange(float(BINS)).repeat(4))
            self.classes.append(
                nn.Sequential(separable(width, hidden), separable(hidden, hidden), scores)
            )
            self.boxes.append(
                nn.Sequential(conv(width, box_width, 3), conv(box_width, box_width, 3), edges)
            )

    def forward(self, maps: list[Tensor]) -> Cells:
        logits, edges = (
            torch.cat([layer(m).flatten(2) for layer, m in zip(branch, maps, strict=True)], dim=2)
            for branch in (self.classes, self.boxes)
        )
        grid = torch.cat([_grid(m, stride) for m, stride in zip(maps, STRIDES, strict=True)])
        edges = edges.reshape(edges.shape[0], 4, BINS, -1)
        return Cells(logits.transpose(1, 2).float(), edges.float(), grid[:, :2], grid[:, 2:])


def _grid(maps: Tensor, stride: int) -> Tensor:
    """Each cell's x, y and stride."""
    rows, columns = (torch.arange(side, device=maps.device) for side in maps.shape[2:])
    y, x = torch.meshgrid(rows.float() + 0.5, columns.float() + 0.5, indexing="ij")
    return stride * torch.stack([x, y, torch.ones_like(x)], dim=2).reshape(-1, 3)
