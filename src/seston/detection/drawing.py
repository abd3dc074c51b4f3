"""Boxes and their captions, drawn on a picture in place."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import ArrayLike

from seston.sources.pictures import Pixels


def draw_box(canvas: Pixels, box: ArrayLike, colour: Sequence[int], caption: str) -> None:
    left, top, right, bottom = np.asarray(box).round().astype(int).tolist()
    weight = max(1, round(max(canvas.shape) / 700))
    cv2.rectangle(canvas, (left, top), (right, bottom), colour, weight)
    place = left, max(12 * weight, top - 3)
    for shift, ink in [(1, (0, 0, 0)), (0, colour)]:
        shifted = place[0] + shift, place[1] + shift
        cv2.putText(
            canvas,
            caption,
            shifted,
            cv2.FONT_HERSHEY_SIMPLEX,
            0.42 * weight,
            ink,
            weight,
            cv2.LINE_AA,
        )
