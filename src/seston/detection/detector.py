"""A trained detector, loaded for use."""

from __future__ import annotations  # So that a notebook can show signatures that name pandas.

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from seston.common.parallel import ordered_map
from seston.detection.boxes import Detections
from seston.detection.tiles import Tile, joined, tiles
from seston.inference.card import ModelCard
from seston.inference.engine import OnnxSession, Session, checked_graph
from seston.inference.preprocess import resize
from seston.inference.reading import Picture, Pictures, each_picture, pixels_of
from seston.sources.pictures import Pixels

if TYPE_CHECKING:
    import pandas as pd

GRID = 32
BACKGROUND = (114, 114, 114)

_MOST_PER_TILE = 1000
_SIMILAR_SIZE = 1.5


class Detector:
    """Finds organisms in paths, arrays and PIL images. Safe across threads."""

    def __init__(self, folder: Path, session: Session | None = None) -> None:
        self.folder = folder
        self.card = ModelCard.read(folder, "detect")
        assert self.card.detection is not None
        self.settings = self.card.detection
        self._session = session or OnnxSession(checked_graph(folder, self.card.graphs[0]))

    def __repr__(self) -> str:
        return f"<seston detector {self.folder}: {len(self.classes)} classes>"

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def classes(self) -> list[str]:
        return self.card.classes

    def detect(self, images: Pictures) -> pd.DataFrame:
        """A row per box: `image, label, score, left, top, right, bottom`. Images count from 0."""
        import pandas as pd

        rows = []
        for number, found in enumerate(ordered_map(self._detect, each_picture(images))):
            labels = [self.classes[at] for at in found.classes]
            rows += [
                (number, *row, *box)
                for *row, box in zip(labels, found.scores, found.boxes, strict=True)
            ]
        return pd.DataFrame(
            rows, columns=["image", "label", "score", "left", "top", "right", "bottom"]
        )

    __call__ = detect

    def scale_for(self, frames: Iterable[Pixels]) -> float:
        """By how much to resize frames of one size, so that objects look as they did in training.

        A frame of another size may show the same view more finely, or more of it at the same
        magnification. Whichever reading gives the surer boxes is taken.
        """
        surest: dict[float, list[float]] = {}
        for pixels in frames:
            fitted = self.card.preprocessing.input_size / max(pixels.shape[:2])
            same = self.card.preprocessing.input_size / self.settings.training_side
            if 1 / _SIMILAR_SIZE < fitted / same < _SIMILAR_SIZE:
                return fitted
            for scale in (fitted, same):
                best = np.sort(self.find(pixels, scale, least=0.01).scores)[-3:]
                surest.setdefault(scale, []).append(float(best @ best))
        return max(surest, key=lambda scale: sum(surest[scale]))

    def find(self, pixels: Pixels, scale: float, least: float) -> Detections:
        """The boxes that score `least` or more, on the calling thread."""
        size = np.array(pixels.shape[1::-1])
        width, height = np.maximum(1, (size * scale).round().astype(int)).tolist()
        resized, places = resize(pixels, width, height), tiles(width, height)
        found = joined([self._find_in_tile(resized, tile, least) for tile in places], places)
        boxes = found.boxes * np.tile(size / (width, height), 2).astype(np.float32)
        return found._replace(boxes=boxes).only((boxes[:, 2:] - boxes[:, :2]).min(axis=1) >= 1)

    def _detect(self, image: Picture) -> Detections:
        pixels = pixels_of(image)
        return self.find(pixels, self.scale_for([pixels]), self.settings.threshold)

    def _find_in_tile(self, pixels: Pixels, tile: Tile, least: float) -> Detections:
        part = padded(pixels[tile.top : tile.bottom, tile.left : tile.right])
        boxes, class_scores = (a[0] for a in self._session({"pixels": part[None]}))
        found = Detections(boxes, class_scores).only(
            np.unique(np.nonzero(class_scores >= least)[0])
        )
        found = found.only(np.argsort(-found.scores)[:_MOST_PER_TILE])
        corner = np.array(tile[:2] * 2, np.float32)
        return found._replace(
            boxes=np.clip(found.boxes + corner, corner, np.array(tile[2:] * 2, np.float32))
        )


def padded(pixels: Pixels) -> Pixels:
    """To whole cells of the coarsest map."""
    below, right = (-side % GRID for side in pixels.shape[:2])
    return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=BACKGROUND)
