"""What a model takes each object to be, and how the rest of its sample changes that."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from seston.datasets.copies import Indices

_ITERATIONS = 15
_PRIOR_OBJECTS = 10
"""The usual mix weighs as much as this many objects, which steadies a small sample."""


@dataclass(frozen=True)
class Beliefs:
    """A row for each object, with its few likeliest classes and their probabilities."""

    classes: NDArray[Any]
    odds: NDArray[np.float32]

    @property
    def best(self) -> Indices:
        return np.take_along_axis(self.classes, self.odds.argmax(axis=1)[:, None], axis=1)[:, 0]

    @property
    def doubt(self) -> NDArray[np.float32]:
        return (1 - self.odds.max(axis=1)).clip(0)

    def only(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.classes[rows], self.odds[rows])

    def best_only(self) -> Self:
        """Classes are stored with the likeliest first."""
        return type(self)(self.classes[:, :1], np.ones((len(self.odds), 1), np.float32))

    def replaced(self, is_replaced: NDArray[np.bool_], label: int) -> Self:
        classes = self.classes.copy()
        classes[is_replaced] = label
        return type(self)(classes, self.odds)

    def matrix(self, labels: int, owners: Indices | None = None) -> csr_array:
        """Objects by labels. With `owners`, each sample has a range of columns of its own."""
        rows, width = self.odds.shape
        columns, samples = self.classes.astype(np.int32), 1
        if owners is not None:
            columns, samples = columns + (labels * owners[:, None]).astype(np.int32), owners[-1] + 1
        starts = np.arange(0, rows * width + 1, width, dtype=np.int32)
        return csr_array((self.odds.ravel(), columns.ravel(), starts), (rows, labels * samples))

    def adjusted(
        self, owners: Indices, usual_shares: NDArray[np.float64], has_say: Any = True
    ) -> Self:
        """To each sample's own mix of classes, found by expectation maximisation.

        This is the method of Saerens, Latinne and Decaestecker (2002). `owners` numbers the
        samples in order from 0, and only objects that have a say shape their sample's mix.
        """
        odds = self.matrix(len(usual_shares), owners)
        transposed = odds.T
        usual = np.tile(usual_shares, owners[-1] + 1).astype(np.float32)
        excess = np.ones_like(usual)
        for _ in range(_ITERATIONS):
            excess = excess * (transposed @ (has_say / (odds @ excess))) / usual + _PRIOR_OBJECTS
        shares = odds.data * excess[odds.indices]
        shares = shares.reshape(self.odds.shape) / (odds @ excess)[:, None]
        return type(self)(self.classes, shares)
