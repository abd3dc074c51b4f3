"""Counting error: the imaged objects are only a sample of those in the water."""

import numpy as np
from scipy.special import gammaincinv

from seston.counting.amounts import Grid


def counting_interval(weighted: Grid, squared_weights: Grid, heaviest: Grid) -> tuple[Grid, Grid]:
    """Fay and Feuer's (1997) 95% interval, which is the exact Poisson one if weights are equal."""
    return (
        _gamma_quantile(weighted, squared_weights, 0.025),
        _gamma_quantile(weighted + heaviest, squared_weights + heaviest**2, 0.975),
    )


def _gamma_quantile(mean: Grid, variance: Grid, level: float) -> Grid:
    is_some = (mean > 0) & (variance > 0)
    scale = variance[is_some] / mean[is_some]
    # The quantile is slow to find, and a large table repeats few values.
    shapes, places = np.unique((mean[is_some] / scale).round(2), return_inverse=True)
    quantiles = np.zeros(mean.shape)
    quantiles[is_some] = scale * gammaincinv(shapes.clip(0.01), level)[places]
    return quantiles
