"""Proposals that follow a reviewer's labels. They are never stored, and are nobody's decision."""

from threading import Lock, Timer
from typing import NamedTuple

import numpy as np
import pandas as pd

from seston.datasets.copies import Indices
from seston.evaluation.light_head import checking_order, class_odds, starting_order
from seston.page.board import NONE, Board, Codes, Viewer
from seston.page.catalogue import Catalogue
from seston.page.pool import MOST_OBJECTS, Pool
from seston.runs.decisions import AMBIGUOUS, DUPLICATE

_PAUSE_SECONDS = 0.2
_MOST_LEARNT = 4000
_GUESSES_PER_CLASS, _GUESS_WEIGHT = 30, 0.3


class Proposals(NamedTuple):
    """For every object: the head's opinion if it has one, and otherwise the model's."""

    labels: Codes
    scores: np.ndarray
    urgency: np.ndarray
    """Lower is more worth checking."""


class Learner:
    def __init__(self, catalogue: Catalogue, board: Board, pool: Pool) -> None:
        self._catalogue, self._board, self._pool = catalogue, board, pool
        self._has_classes = len(catalogue.run.classes) > 1
        self.lock = Lock()
        self._due: set[str | None] = set()
        self._fitted: dict[str | None, tuple[tuple[object, ...], Proposals]] = {}

    def proposals(self, viewer: Viewer, wait: bool) -> Proposals:
        """Unless asked to `wait` for a refit, it answers with the last one."""
        board, fitted = self._board, self._fitted.get(viewer.channel)
        if not wait and fitted and fitted[0][0] is board.classes:
            return fitted[1]
        if not wait:
            return self._models_own()
        with self.lock:
            state = board.classes, board.latest, self._pool.is_ready
            fitted = self._fitted.get(viewer.channel)
            if not fitted or fitted[0] != state:
                fitted = state, self._fit(board.labels(viewer).copy())
                self._fitted[viewer.channel] = fitted
            return fitted[1]

    def may_lag(self, viewer: Viewer) -> bool:
        """In a large run a refit outlasts a page's loading, so the queue runs a batch behind."""
        fitted = self._fitted.get(viewer.channel)
        has_head = fitted and fitted[0][0] is self._board.classes and fitted[0][-1]
        return bool(has_head) and len(self._catalogue) > MOST_OBJECTS

    def refit_soon(self, viewer: Viewer) -> None:
        """In the background, and once for a burst of decisions."""
        if viewer.channel not in self._due:
            self._due.add(viewer.channel)
            (timer := Timer(_PAUSE_SECONDS, self._refit, [viewer])).daemon = True
            timer.start()

    def _refit(self, viewer: Viewer) -> None:
        self._due.discard(viewer.channel)
        self.proposals(viewer, wait=True)

    def _models_own(self) -> Proposals:
        scores = self._catalogue.scores
        return Proposals(self._board.guesses.copy(), scores.copy(), scores.astype(np.float64))

    def _fit(self, labels: Codes) -> Proposals:
        proposals, pool, classes = self._models_own(), self._pool, list(self._board.classes)
        unteachable = [at for at, name in enumerate(classes) if name in (AMBIGUOUS, DUPLICATE)]
        decided = np.flatnonzero((labels != NONE) & ~np.isin(labels, unteachable))
        if not pool.is_ready:
            return proposals
        if len(np.unique(labels[decided])) < 2:
            if not self._has_classes:
                order = starting_order(pool.cluster_of, pool.off_centre)
                proposals.urgency[pool.rows[: len(order)]] = -1 / order
            return proposals
        decided = _evenly(decided, labels, _MOST_LEARNT)
        places, guessed = pool.places(decided), self._sure_guesses(labels)
        odds = class_odds(
            pool.features[np.concatenate([places, guessed])],
            np.concatenate([labels[decided], proposals.labels[pool.rows[guessed]]]),
            pool.features,
            len(classes),
            np.repeat(np.array([1, _GUESS_WEIGHT], np.float32), [len(places), len(guessed)]),
        )
        proposals.labels[pool.rows] = odds.argmax(axis=1)
        proposals.scores[pool.rows] = odds.max(axis=1)
        proposals.urgency[pool.rows] = -1 / checking_order(pool.features, odds, places)
        return proposals

    def _sure_guesses(self, labels: Codes) -> Indices:
        """A trained model's surest answers keep the head from forgetting what that knows."""
        rows, guesses = self._pool.rows, self._board.guesses[self._pool.rows]
        scores = pd.Series(self._catalogue.scores[rows]).where(
            (labels[rows] == NONE) & (guesses != NONE)
        )
        ranks = scores.groupby(guesses).rank(ascending=False, method="first")
        return np.flatnonzero((ranks <= _GUESSES_PER_CLASS) & self._has_classes)


def _evenly(rows: Indices, labels: Codes, most: int) -> Indices:
    turns = pd.Series(rows).groupby(labels[rows]).cumcount()
    return rows[np.argsort(turns.to_numpy(), kind="stable")[:most]]
