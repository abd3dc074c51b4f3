"""One animal's sightings, and its best crops."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from seston.inference.engine import Floats
from seston.sources.footage.base import Frame
from seston.sources.pictures import Pixels, crop_window

MOST_CROPS = 3


class Crop(NamedTuple):
    is_whole: bool
    is_alone: bool
    sharpness: float
    pixels: Pixels


@dataclass
class Track:
    class_scores: Floats
    """Summed over its sightings."""
    sightings: list[tuple[float, ...]] = field(default_factory=list)
    """Each one's frame, time, left, top, right, bottom and score."""
    crops: list[Crop] = field(default_factory=list)
    """The best first."""
    file: str = ""
    doubles: int = 0
    """How many sightings were much the same box as an older track's."""

    def see(self, frame: Frame, box: list[float], score: float, is_alone: bool) -> None:
        self.sightings.append((frame.number, frame.time, *box, score))
        self.file = self.file or frame.file
        left, top, right, bottom = box
        height, width = frame.grey.shape
        is_whole = left >= 1 and top >= 1 and right <= width - 1 and bottom <= height - 1
        worst = self.crops[-1][:3] if len(self.crops) == MOST_CROPS else (False, False, -1.0)
        if (is_whole, is_alone) < worst[:2]:
            return
        window = crop_window(*box)
        edges = cv2.Laplacian(frame.grey[window], cv2.CV_16S, ksize=3)
        merit = is_whole, is_alone, cv2.norm(edges, cv2.NORM_L2SQR) / edges.size
        if merit > worst:
            self.crops.append(Crop(*merit, frame.pixels()[window].copy()))
            self.crops = sorted(self.crops, key=lambda crop: crop[:3], reverse=True)[:MOST_CROPS]

    @property
    def is_a_shadow(self) -> bool:
        """Whether it only followed a second box on another track's animal."""
        return self.doubles > len(self.sightings) / 2

    @property
    def has_moved(self) -> bool:
        """Whether its opposite edges both went somewhere. Fading debris has not."""
        boxes = np.array(self.sightings)[:, 2:6]
        travel = np.minimum(*np.ptp(boxes, axis=0).reshape(2, 2)).max()
        return bool(travel > max(3, 0.5 * np.median((boxes[:, 2:] - boxes[:, :2]).min(axis=1))))
