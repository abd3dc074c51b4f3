"""Features for finding look-alikes and for light classifiers."""

from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from seston.common.parallel import ordered_map
from seston.inference.engine import Floats
from seston.inference.model import Model
from seston.sources.pictures import Reader

_WIDTH = 192
_MOST_TO_FIT = 4000
_SIZE_WEIGHT = 0.25


def features_of(model: Model, readers: Sequence[Reader]) -> Iterator[Floats]:
    """Batch by batch: the model's features and then two log sizes, or NaN if unreadable."""
    width = model.features(np.zeros((8, 8), np.uint8)).shape[1] + 2

    def compute(batch: Sequence[Reader]) -> Floats:
        scored, rows = model.score(batch), np.full((len(batch), width), np.nan, np.float32)
        if readable := scored.readable(range(len(batch))):
            rows[readable] = np.hstack([scored.features, np.log(np.sort(scored.shapes))])
        return rows

    return ordered_map(compute, batched(readers, model.pictures_per_task))


class Reduction:
    """To short unit vectors, in which faint directions count for more than they did."""

    def __init__(self, features: Floats) -> None:
        sound = features[np.isfinite(features[:, 0])]
        sound = sound[:: max(1, len(sound) // _MOST_TO_FIT)].astype(np.float32)
        self._mean = sound.sum(axis=0) / max(1, len(sound))
        centred = (sound - self._mean)[:, :-2]
        variances, directions = (
            a[..., ::-1][..., :_WIDTH] for a in np.linalg.eigh(centred.T @ centred)
        )
        self._projection = (
            directions / (np.maximum(variances, 0) + 1e-3 * variances[0] + 1e-9) ** 0.25
        )

    def __call__(self, features: Floats) -> Floats:
        centred = np.nan_to_num(features - self._mean)
        looks = _unit(centred[:, :-2] @ self._projection)
        return _unit(np.hstack([looks, _SIZE_WEIGHT * centred[:, -2:]]))


def _unit(vectors: Floats) -> Floats:
    return (vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)).astype(np.float32)
