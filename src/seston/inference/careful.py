"""Look again at doubtful pictures, from other sides."""

import cv2
import numpy as np

from seston.inference.card import ModelCard
from seston.inference.engine import Engine, Floats
from seston.sources.pictures import Pixels

VIEWS = {"none": 1, "mirror": 2, "flips": 4, "all": 8}
"""How many of `oriented`'s views each of a recipe's `orientations` allows."""

_STAGES = ((1, 2), 4.5), ((2, 4), 3.5), ((4, 8), 2.5)
"""Which views are added while the best class leads by less than what, in log-odds."""


def oriented(image: Pixels, view: int) -> Pixels:
    """View 0 is the picture as it is."""
    if view & 1:
        image = cv2.flip(image, 1)
    if view & 2:
        image = cv2.flip(image, 0)
    return cv2.transpose(image) if view & 4 else image


def reconsidered(
    card: ModelCard,
    engine: Engine,
    squares: Pixels,
    sizes: Floats,
    scores: Floats,
) -> Floats:
    """The mean scores over as many views as each picture needs, of those that training showed."""
    allowed, scores = VIEWS[card.recipe["orientations"]], scores.copy()
    rows = np.arange(len(scores))
    for (first, stop), enough in _STAGES:
        rows = rows[card.calibration.leads(scores[rows]) < enough]
        if stop > allowed or not len(rows):
            break
        views = np.stack([oriented(squares[r], view) for view in range(first, stop) for r in rows])
        more = engine.run(views, np.tile(sizes[rows], (stop - first, 1))).scores
        # Each stage doubles the views, so the old mean and the new weigh alike.
        scores[rows] = (scores[rows] + more.reshape(stop - first, len(rows), -1).mean(axis=0)) / 2
    return scores
