"""How unlike the training pictures each picture is."""

from pathlib import Path

import cv2
import numpy as np

from seston.inference.card import Graph
from seston.inference.engine import Floats, OnnxSession, checked_graph
from seston.sources.pictures import Pixels

_LEVELS_PER_UNIT = 32
"""A change of this many grey levels in the background weighs like e times the contrast."""


class Novelty:
    """Two distances for each picture, scaled so that 0 is usual and 1 is unfamiliar.

    The first is in the network's features, and finds new organisms. A network learns to ignore
    light, colour and focus, so the second is in those, and finds other instruments.
    """

    def __init__(self, folder: Path, graph: Graph) -> None:
        self._session = OnnxSession(checked_graph(folder, graph))

    def __call__(self, features: Floats, squares: Pixels, sizes: Floats) -> Floats:
        return self._session({"features": features, "optics": optics(squares, sizes)})[0]


def optics(squares: Pixels, sizes: Floats) -> Floats:
    """Each picture's background colour, contrast by channel, sharpness and long side."""
    background = np.median(squares[:, [0, 0, -1, -1], [0, -1, 0, -1]], axis=1)
    spreads = np.log1p([_spreads(square) for square in squares])
    contrast = spreads[:, :3].mean(axis=1, keepdims=True)
    columns = background / _LEVELS_PER_UNIT, contrast, spreads - contrast, sizes[:, :1]
    return np.hstack(columns, dtype=np.float32)


def _spreads(square: Pixels) -> list[float]:
    edges = cv2.Laplacian(cv2.extractChannel(square, 1), cv2.CV_16S)
    return [*cv2.meanStdDev(square)[1].flat, cv2.norm(edges) / len(square)]
