"""What was found in one frame. Boxes are left, top, right and bottom, in the frame's pixels."""

from typing import Any, NamedTuple, Self

import numpy as np

from seston.inference.engine import Floats


class Detections(NamedTuple):
    boxes: Floats
    class_scores: Floats
    """A row for each box, and a column for each class."""

    @property
    def scores(self) -> Floats:
        return self.class_scores.max(axis=1)

    @property
    def classes(self) -> Any:
        return self.class_scores.argmax(axis=1)

    def only(self, rows: Any) -> Self:
        return type(self)(self.boxes[rows], self.class_scores[rows])


def centres_and_sides(boxes: Floats) -> tuple[Any, Any]:
    return (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1])


def shared_areas(first: Floats, second: Floats) -> Floats:
    """A row for each of `first`, and a column for each of `second`."""
    width, height = (
        np.minimum(first[:, None, axis + 2], second[:, axis + 2])
        - np.maximum(first[:, None, axis], second[:, axis])
        for axis in (0, 1)
    )
    return np.maximum(width, 0) * np.maximum(height, 0)


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union."""
    shared = shared_areas(first, second)
    union = areas(first)[:, None] + areas(second) - shared
    return (shared / np.maximum(union, 1e-9)).astype(np.float32)
