"""What is added up for each sample and label."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from seston.datasets.copies import Indices

type Grid = NDArray[np.float64]
"""Samples by labels."""

LEAST_SEEN = 0.5
"""Less than this, gathered from other classes' doubts alone, is no sighting."""
_SETTLING_ROUNDS = 40


class Amounts(NamedTuple):
    """NaN is unknown."""

    objects: Grid
    weighted: Grid
    squared_weights: Grid
    biovolume_um3: Grid
    cells: Grid

    @classmethod
    def of(
        cls, sums: NDArray[np.float64], cells_per_object: np.ndarray, microns: np.ndarray
    ) -> Self:
        """From the first four, with biovolume in pixels."""
        objects, weighted, squared, biovolume = np.where(sums[0] > 0, sums.clip(0), 0)
        biovolume = np.where(objects > 0, biovolume * microns[:, None] ** 3, 0)
        cells = np.where(objects > 0, weighted * cells_per_object, 0)
        return cls(objects, weighted, squared, biovolume, cells)

    @staticmethod
    def merge(grid: Grid, columns: Indices, labels: int) -> Grid:
        """Add each column to its new one. -1 drops it."""
        merged = np.zeros((len(grid), labels + 1))
        for old, new in enumerate(columns):
            merged[:, new] += grid[:, old]
        return merged[:, :-1]

    def merged(self, columns: Indices, labels: int) -> Self:
        return type(self)(*(self.merge(grid, columns, labels) for grid in self))

    def plus(self, other: Self) -> Self:
        return type(self)(*map(np.add, self, other, strict=True))


def settled(
    amounts: Amounts, totals: Grid, is_seen: NDArray[np.bool_], low: np.ndarray, high: np.ndarray
) -> Amounts:
    """Scale each row of objects to its total, within any bounds, and the other amounts with it."""
    objects = np.where(is_seen | (amounts.objects >= LEAST_SEEN), amounts.objects, 0)
    # A row may have lost all that it had, and then falls back on its predictions.
    objects = _scaled(np.where(objects.any(axis=1, keepdims=True), objects, is_seen), totals)
    rows = np.flatnonzero(np.isfinite(low[0, :, 0]) & (totals[:, 0] > 0))
    bounded = objects[rows]
    for _ in range(_SETTLING_ROUNDS):
        bounded = _scaled(bounded, totals[rows]).clip(low[0, rows], high[0, rows])
    objects[rows] = bounded
    # Rounding the running sum keeps the total.
    objects = np.diff(objects.cumsum(axis=1).round(2), axis=1, prepend=0).round(2)

    def per_object(grid: Grid) -> Grid:
        in_sample = _ratio(grid.sum(axis=1), amounts.objects.sum(axis=1))[:, None]
        return np.where(amounts.objects > 0, _ratio(grid, amounts.objects), in_sample)

    others = [np.where(objects > 0, objects * per_object(grid), 0) for grid in amounts[1:]]
    weighted = others[0][rows]
    change = _ratio(weighted.clip(low[1, rows], high[1, rows]), weighted)
    # Where every weight is 1, the count's rounding is all that can have left the bounds.
    change[np.isclose(weighted, objects[rows])] = 1
    for grid in others:
        grid[rows] *= change
    return Amounts(objects, *others)


def _scaled(grid: Grid, totals: Grid) -> Grid:
    return grid * _ratio(totals, grid.sum(axis=1, keepdims=True))


def _ratio(amounts: Grid, wholes: Grid) -> Grid:
    return np.divide(amounts, wholes, out=np.zeros(np.shape(amounts)), where=wholes > 0)
