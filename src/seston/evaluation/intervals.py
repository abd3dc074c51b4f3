"""95% intervals on the headline scores, from resampling whole groups."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import binomtest

RESAMPLES = 1000

type Interval = tuple[float, float]
type Codes = NDArray[np.intp]


def units_of(groups: Iterable[str]) -> Codes:
    """Number the independent units: each group, and each image that is in none."""
    return pd.factorize(np.array([group or row for row, group in enumerate(groups)], object))[0]


def headline_intervals(true: Codes, guessed: Codes, units: Codes) -> dict[str, Interval]:
    """Empty when all the images are of one group, which tells nothing of how groups vary."""
    count = units.max() + 1
    if count < 2:
        return {}
    random = np.random.default_rng(0)
    draws = (
        np.bincount(random.integers(count, size=count), minlength=count) for _ in range(RESAMPLES)
    )
    resampled = pd.DataFrame(_headlines(true, guessed, repeats[units]) for repeats in draws)
    intervals = {name: tuple(values.quantile([0.025, 0.975])) for name, values in resampled.items()}
    # Resampling shows no spread when no mistake was made. Wilson's interval does.
    wilson = binomtest(int(np.sum(true == guessed)), len(true)).proportion_ci(method="wilson")
    low, high = intervals["accuracy"]
    return intervals | {"accuracy": (min(low, float(wilson.low)), max(high, float(wilson.high)))}


def _headlines(true: Codes, guessed: Codes, weights: Codes) -> dict[str, float]:
    classes = max(true.max(), guessed.max()) + 1
    right = np.bincount(true, weights * (true == guessed), classes)
    present, called = np.bincount(true, weights, classes), np.bincount(guessed, weights, classes)
    involved = present + called
    return {
        "accuracy": right.sum() / present.sum(),
        "mean_class_recall": np.mean(right[present > 0] / present[present > 0]),
        "macro_f1": np.mean(2 * right[involved > 0] / involved[involved > 0]),
    }
