"""How unlike its model's training pictures a sample is."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_STEPS = 100
_FOREIGN_FROM = 8
_MOST_NOVELTY = 3
"""A few freak pictures must not decide a whole sample's score."""


def overall(novelty: NDArray[np.float32]) -> NDArray[np.float32]:
    """One value from those by features and by optics. Within their limit, optics say nothing."""
    by_features, by_optics = novelty.T
    return np.where(by_optics > 1, np.maximum(by_features, by_optics), by_features)


class Strangeness(NamedTuple):
    """Sums over objects. They are whole numbers, so it does not matter how a run was cut up."""

    unfamiliar: int = 0
    odd_optics: int = 0
    foreign_optics: int = 0
    feature_steps: int = 0
    optics_steps: int = 0

    @classmethod
    def of(cls, novelty: NDArray[np.float32]) -> Self:
        """From a row for each object: its novelty by features and by optics."""
        beyond = (novelty > 1).any(axis=1), novelty[:, 1] > 1, novelty[:, 1] > _FOREIGN_FROM
        steps = (_STEPS * np.nan_to_num(novelty).clip(max=_MOST_NOVELTY)).round()
        return cls(*(int(values.sum()) for values in (*beyond, *steps.T)))

    def plus(self, other: Self) -> Self:
        return type(self)(*map(sum, zip(self, other, strict=True)))

    def means(self, objects: int) -> tuple[float, float]:
        """The mean novelty by features, and by optics."""
        return self.feature_steps / _STEPS / objects, self.optics_steps / _STEPS / objects
