"""Fit scores to validation data, so that 0.9 means right nine times in ten."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax

from seston.inference.card import Calibration

MIN_IMAGES_FOR_OWN_OFFSET = 20

# How far from "change nothing" each term is expected to lie. With few images, these decide.
_LOG_TEMPERATURE_SPREAD = 0.5
_PRIOR_SLOPE_SPREAD = 0.1
_OFFSET_SPREAD = 0.3

_SURPRISE_FLOOR = 1e-4
"""Bounds what one mislabelled or freak image can do to everyone else's scores."""


def fit_calibration(
    scores: NDArray[np.float32], labels: NDArray[np.intp], training_counts: NDArray[np.intp]
) -> Calibration:
    """One temperature, and an offset per class.

    Only a class with enough validation images gets an offset of its own. The rare ones are
    pooled: their offsets follow one line in the logarithm of their training counts.
    """
    classes = scores.shape[1]
    is_common = np.bincount(labels, minlength=classes) >= MIN_IMAGES_FOR_OWN_OFFSET
    log_counts = np.log1p(training_counts)
    basis = np.vstack([log_counts - log_counts.mean(), np.eye(classes)[is_common]])
    spreads = np.array(
        [_LOG_TEMPERATURE_SPREAD, _PRIOR_SLOPE_SPREAD, *[_OFFSET_SPREAD] * is_common.sum()]
    )
    truth = np.eye(classes)[labels]

    def cost(terms: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        cooled = scores / np.exp(terms[0])
        probabilities = softmax(cooled + terms[1:] @ basis, axis=1)
        right = probabilities[np.arange(len(labels)), labels]
        errors = (probabilities - truth) * (right / (right + _SURPRISE_FLOOR))[:, None]
        gradient = np.concatenate([[-np.sum(errors * cooled)], basis @ errors.sum(axis=0)])
        penalty = np.sum((terms / spreads) ** 2) / 2
        return penalty - np.log(right + _SURPRISE_FLOOR).sum(), gradient + terms / spreads**2

    terms = minimize(cost, np.zeros(len(spreads)), jac=True, method="L-BFGS-B").x
    return Calibration(
        temperature=round(float(np.exp(terms[0])), 6), offsets=(terms[1:] @ basis).round(6).tolist()
    )
