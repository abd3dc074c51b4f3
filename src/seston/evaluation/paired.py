"""Is one variant more accurate than another on the same images, or is that luck?"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from seston.evaluation.intervals import Codes

ALPHA = 0.05

_SIGN_FLIPS = 4999

type Marks = NDArray[np.bool_]
"""Whether each image was classified rightly."""


class Paired(NamedTuple):
    difference: float
    p_value: float


def over_seeds(first: Marks, second: Marks, units: Codes) -> Paired:
    """Both arrays are runs × images. Luck in the test images and luck in training both count."""
    gains = first.mean(axis=0) - second.mean(axis=0)
    repeated = [marks.mean(axis=1) for marks in (first, second) if len(marks) > 1]
    if not repeated:
        return Paired(float(gains.mean()), _single_runs(np.bincount(units, gains).astype(float)))
    between_seeds = sum(np.var(scores, ddof=1) / len(scores) for scores in repeated)
    freedom = min(sum(len(scores) - 1 for scores in repeated), int(units.max()))
    return _t_test(gains.mean(), _between_units(gains, units) + between_seeds, freedom)


def over_folds(first: Sequence[Marks], second: Sequence[Marks], units: Codes) -> Paired:
    """`units` covers the folds' images end to end."""
    gains = [a.astype(float) - b for a, b in zip(first, second, strict=True)]
    means, folds = [gain.mean() for gain in gains], len(gains)
    # Folds share training images, so their scores vary too little (Nadeau and Bengio, 2003).
    between_folds = np.var(means, ddof=1) * (1 / folds + 1 / (folds - 1))
    variance = max(between_folds, _between_units(np.concatenate(gains), units))
    return _t_test(np.mean(means), variance, folds - 1)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust, so that the chance of any false alarm among them all is at most the level used."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.take(p_values, order) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1).tolist()


def _between_units(gains: NDArray[np.float64], units: Codes) -> float:
    totals = np.bincount(units, gains - gains.mean())
    return float(np.sum(totals**2) / len(gains) ** 2 * len(totals) / max(1, len(totals) - 1))


def _t_test(difference: float, variance: float, freedom: int) -> Paired:
    if not difference or freedom < 1:
        return Paired(float(difference), 1.0)
    statistic = abs(difference) / np.sqrt(variance) if variance else np.inf
    return Paired(float(difference), float(2 * stats.t.sf(statistic, freedom)))


def _single_runs(gains: NDArray[np.float64]) -> float:
    """Each unit is as likely to favour either side. For single images that is McNemar's test."""
    gains = gains[gains != 0]
    if not len(gains):
        return 1.0
    if (np.abs(gains) == 1).all():
        return float(stats.binomtest(int(np.sum(gains > 0)), len(gains)).pvalue)
    flipped = np.random.default_rng(0).choice([-1, 1], (_SIGN_FLIPS, len(gains))) @ gains
    return float((1 + np.sum(np.abs(flipped) >= abs(gains.sum()))) / (1 + _SIGN_FLIPS))
