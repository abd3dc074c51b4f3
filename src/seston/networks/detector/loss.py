"""Match cells to true boxes, and score a head against that match."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import complete_box_iou_loss

from seston.networks.detector.head import BINS, Cells

MANY = 10

_CLASS_WEIGHT, _BOX_WEIGHT, _EDGE_WEIGHT = 0.5, 7.5, 1.5
_TINY = 1e-30


class Match(NamedTuple):
    """A row for each cell that answers for a box."""

    cells: Tensor
    owners: Tensor
    targets: Tensor


@torch.no_grad()
def match(scores: Tensor, boxes: Tensor, centres: Tensor, truth: Tensor, most: int) -> Match:
    """Give each of one image's true boxes up to `most` cells. `truth` rows are class and corners.

    Both heads use this one measure, so the one-to-one head's cell is the other's favourite too.
    """
    corners = truth[:, None, 1:]
    inside = ((centres > corners[..., :2]) & (centres < corners[..., 2:])).all(dim=2)
    nearest = torch.cdist((truth[:, 1:3] + truth[:, 3:]) / 2, centres).argmin(dim=1)
    inside[torch.arange(len(truth)), nearest] |= ~inside.any(dim=1)
    owners, cells = inside.nonzero(as_tuple=True)
    overlaps, merit = torch.zeros(2, *inside.shape, device=scores.device)
    overlaps[owners, cells] = iou = _iou(truth[owners, 1:], boxes[cells])
    merit[owners, cells] = scores[cells, truth[owners, 0].long()].sqrt() * iou**6 + _TINY
    best = merit.topk(min(most, merit.shape[1]), dim=1).indices
    chosen = torch.zeros_like(inside).scatter(1, best, True) & inside
    winners = torch.where(chosen, overlaps, -1).max(dim=0).indices
    chosen &= winners == torch.arange(len(truth), device=scores.device)[:, None]
    merit, overlaps = merit * chosen, overlaps * chosen
    targets = merit / merit.amax(dim=1, keepdim=True).clamp(min=_TINY) * overlaps.amax(1, True)
    owners, cells = chosen.nonzero(as_tuple=True)
    return Match(cells, owners, targets[owners, cells])


def head_loss(cells: Cells, truths: list[Tensor], most: int) -> Tensor:
    with torch.no_grad():
        scores, boxes = cells.logits.sigmoid(), cells.boxes()
    wanted = torch.zeros_like(cells.logits)
    positives = []
    for image, truth in enumerate(truths):
        if len(truth):
            places, owners, targets = match(scores[image], boxes[image], cells.centres, truth, most)
            wanted[image, places, truth[owners, 0].long()] = targets
            positives.append((torch.full_like(places, image), places, truth[owners, 1:], targets))
    loss = _CLASS_WEIGHT * functional.binary_cross_entropy_with_logits(
        cells.logits, wanted, reduction="sum"
    )
    if positives:
        images, places, corners, targets = map(torch.cat, zip(*positives, strict=True))
        edges = cells.edges[images, :, :, places].permute(1, 2, 0)[None]
        own = Cells(cells.logits, edges, cells.centres[places], cells.strides[places])
        loss = loss + targets @ _box_losses(own, corners)
    return loss / wanted.sum().clamp(min=1)


def _box_losses(cells: Cells, corners: Tensor) -> Tensor:
    reach = torch.cat([cells.centres - corners[:, :2], corners[:, 2:] - cells.centres], dim=1)
    reach = (reach / cells.strides).clamp(0, BINS - 1).T
    # The two bins around the true distance share it by their closeness.
    closeness = 1 - (reach[:, None] - torch.arange(BINS, device=reach.device)[:, None]).abs()
    spread = -(closeness.relu() * cells.edges[0].log_softmax(dim=1)).sum(dim=1).mean(dim=0)
    return _BOX_WEIGHT * complete_box_iou_loss(cells.boxes()[0], corners) + _EDGE_WEIGHT * spread


def _iou(first: Tensor, second: Tensor) -> Tensor:
    shared = torch.minimum(first[:, 2:], second[:, 2:]) - torch.maximum(first[:, :2], second[:, :2])
    areas = sum((boxes[:, 2:] - boxes[:, :2]).prod(dim=1) for boxes in (first, second))
    return (shared := shared.relu().prod(dim=1)) / (areas - shared + 1e-9)
