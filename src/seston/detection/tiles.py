"""Cover a large frame with overlapping tiles, and join what they find so that it counts once."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from seston.detection.boxes import Detections, areas, shared_areas

SIDE = 1024
OVERLAP = 192

_NEAR_EDGE = 4
_LEAST_SHARED = 0.6


class Tile(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


def tiles(width: int, height: int) -> list[Tile]:
    return [Tile(x[0], y[0], x[1], y[1]) for y, x in product(_spans(height), _spans(width))]


def _spans(length: int) -> list[tuple[int, int]]:
    count = max(1, math.ceil((length - OVERLAP) / (SIDE - OVERLAP)))
    side = math.ceil((length + (count - 1) * OVERLAP) / count)
    starts = np.linspace(0, length - side, count).round().astype(int).tolist()
    return [(start, start + side) for start in starts]


def joined(found: list[Detections], places: list[Tile]) -> Detections:
    """Where tiles overlap, two sightings become one. Boxes from a single tile never merge.

    A whole sighting stands for the cut ones. One too large to be whole anywhere is pieced together.
    """
    if len(found) == 1:
        return found[0]
    boxes, class_scores = (np.concatenate(column) for column in zip(*found, strict=True))
    owners = np.repeat(np.arange(len(found)), [len(part.boxes) for part in found])
    edges, scores = np.array(places, np.float32)[owners], class_scores.max(axis=1)
    is_seam = edges != [0, 0, places[-1].right, places[-1].bottom]
    is_cut = (is_seam & (np.abs(boxes - edges) < _NEAR_EDGE)).any(axis=1)
    is_kept = np.ones(len(boxes), bool)
    for row in np.lexsort((-scores, is_cut)):
        if not is_kept[row]:
            continue
        # Two sightings of one object agree within the area that both tiles saw.
        both = np.clip(edges, np.tile(edges[row, :2], 2), np.tile(edges[row, 2:], 2))
        others = np.flatnonzero(is_kept & (owners != owners[row]) & (areas(both) > 0))
        limits = np.tile(both[others, :2], 2), np.tile(both[others, 2:], 2)
        own, theirs = np.clip(boxes[row], *limits), np.clip(boxes[others], *limits)
        shared = shared_areas(boxes[row : row + 1], theirs)[0]
        same = others[shared > _LEAST_SHARED * np.maximum(areas(own), areas(theirs))]
        is_kept[same] = False
        group = [row, *same]
        class_scores[row] = class_scores[group].max(axis=0)
        if is_cut[row]:
            boxes[row] = *boxes[group, :2].min(axis=0), *boxes[group, 2:].max(axis=0)
    return Detections(boxes, class_scores).only(is_kept)
