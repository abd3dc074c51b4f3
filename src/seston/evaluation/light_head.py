"""A linear classifier on fixed features: quick enough to refit after every batch of labels."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.cluster import MiniBatchKMeans
from sklearn.linear_model import LogisticRegression

from seston.common.progress import quietly
from seston.datasets.copies import Indices
from seston.inference.engine import Floats

_LOOSENESS = 30
_BALANCE = 0.5
_ITERATIONS = 40
_NOVEL_EVERY = 8
_MOST_COMPARED = 2000
_FOLDS = 5
_PER_CLUSTER, _MOST_CLUSTERS = 15, 60


def class_odds(
    known: Floats, labels: Indices, asked: Floats, classes: int, weights: Floats | float = 1
) -> Floats:
    """For each of `asked`, a probability for each of the labels 0 to `classes`."""
    odds = np.zeros((len(asked), classes), np.float32)
    if len(present := np.unique(labels)) == 1:
        odds[:, present] = 1
        return odds
    balance = np.bincount(labels)[labels] ** -_BALANCE
    with quietly():  # It need not converge.
        head = LogisticRegression(C=_LOOSENESS, max_iter=_ITERATIONS, tol=1e-3 / len(present))
        head.fit(known, labels, sample_weight=weights * balance / balance.mean())
    odds[:, present] = head.predict_proba(asked)
    return odds


def checking_order(features: Floats, odds: Floats, labelled: Indices) -> NDArray[np.float64]:
    """Lower is more worth checking.

    Each proposed class takes turns with its closest calls, so rare ones get their share. Now and
    then comes the picture least like any that is labelled, which is how new classes are found.
    """
    best = np.partition(np.pad(odds, [(0, 0), (1, 0)]), -2, axis=1)[:, -2:]
    margins = pd.Series(best[:, 1] - best[:, 0])
    likeness = pd.Series((features @ features[labelled[-_MOST_COMPARED:]].T).max(axis=1))
    margins[labelled] = likeness[labelled] = np.inf
    turns = margins.groupby(odds.argmax(axis=1)).rank(method="first")
    turns /= np.sqrt(np.maximum(1 - margins, 1e-6))
    return np.minimum(
        turns.rank(method="first"), _NOVEL_EVERY * likeness.rank(method="first")
    ).to_numpy()


def clusters(features: Floats) -> tuple[Indices, Floats]:
    """Each picture's cluster, numbered from the largest, and its distance from the middle."""
    count = int(np.clip(len(features) // _PER_CLUSTER, 2, _MOST_CLUSTERS))
    with quietly():
        means = MiniBatchKMeans(
            min(count, len(features)), n_init=1, batch_size=2048, random_state=0
        )
        distances = means.fit_transform(features)
    nearest = distances.argmin(axis=1)
    return np.argsort(np.argsort(-np.bincount(nearest), kind="stable"))[nearest], distances.min(
        axis=1
    )


def starting_order(cluster_of: Indices, off_centre: Floats) -> NDArray[np.float64]:
    """With no labels yet, the most typical of each cluster come first."""
    return pd.Series(off_centre).groupby(cluster_of).rank().to_numpy()


def held_out_odds(features: Floats, labels: Indices, units: Indices) -> Floats:
    """Each picture's probabilities from a head that saw neither it nor the rest of its unit."""
    folds = np.random.default_rng(0).permutation(units.max() + 1)[units] % _FOLDS
    odds = np.zeros((len(labels), labels.max() + 1), np.float32)
    for held in (folds == fold for fold in np.unique(folds)):
        if not held.all():
            odds[held] = class_odds(features[~held], labels[~held], features[held], odds.shape[1])
    return odds
