"""Learn from an audit's answers how the model errs, and mend its estimate for the other objects.

The unbiased estimate makes each error that is found stand for many. This one carries an error
over only to objects with the same best guess, and only as far as the answers agree.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array

from seston.counting.beliefs import Beliefs
from seston.counting.blocks import Block
from seston.datasets.copies import Indices
from seston.runs.decisions import Key

type Array = NDArray[np.float64]

# Chosen on validation images. A caution is worth that much exposure in which nothing was wrong.
_LEAST_EXPOSURE = 0.1
_GROUP_CAUTION, _SAMPLE_CAUTION = 12, 12
_AGREEMENT = 2
_TRUST_CAUTION = 0.5


class _Answers(NamedTuple):
    samples: Indices
    guesses: Indices
    exposure: Array
    """How much error each object is liable to."""
    truth: Array
    expected: Array
    withheld: Array
    """The model's belief about an unfamiliar object, which `expected` leaves unclassified."""


class Corrections:
    def __init__(self, drawn: Collection[Key], shape: tuple[int, int, int], unknown: int) -> None:
        """`shape` is amounts × samples × labels, and `unknown` is the label `unclassified`."""
        self._drawn, self._labels, self._unknown = drawn, shape[2], unknown
        self._exposed, self._withheld = np.zeros((2, *shape))
        self._keys: list[Key] = []
        self._answers: list[_Answers] = []

    def add(self, block: Block, beliefs: Beliefs, labels: Indices, amounts: Array) -> None:
        """`amounts` has a row for each kind, and is zero for validated objects."""
        guesses, width, is_unfamiliar = beliefs.best, self._labels, block.is_unfamiliar
        exposure = np.sqrt(np.where(is_unfamiliar, 1, block.beliefs.doubt)) + _LEAST_EXPOSURE
        for exposed, own in zip(self._exposed, amounts, strict=True):
            exposed[block.samples] += block.by_sample(guesses, width, own * exposure)
        withheld = np.where(is_unfamiliar, amounts, 0)
        self._withheld[:, block.samples] += block.shared_out(withheld, block.beliefs, width)
        rows = np.flatnonzero(block.is_validated)
        keys = block.keys(rows)
        rows = rows[np.array([key in self._drawn for key in keys], bool)]
        self._keys += [key for key in keys if key in self._drawn]
        self._answers.append(
            _Answers(
                block.samples[block.owners[rows]],
                guesses[rows],
                exposure[rows].astype(float),
                np.eye(width)[labels[rows]],
                beliefs.only(rows).matrix(width).toarray(),
                block.beliefs.only(rows).matrix(width).toarray() * is_unfamiliar[rows, None],
            )
        )

    def learnt(self, checks: Collection[Key], alike: Indices, drifts: NDArray[np.bool_]) -> Array:
        """What to add to each amount. `alike` numbers the groups of samples that share errors."""
        if not (rows := np.flatnonzero([key in checks for key in self._keys])).size:
            return np.zeros_like(self._exposed)
        answers = _Answers(*(np.concatenate(c)[rows] for c in zip(*self._answers, strict=True)))
        trust = _trust_in_the_unfamiliar(answers, drifts)[:, None]
        changes = trust * self._released(self._withheld)
        errors = answers.truth - answers.expected
        errors -= trust[answers.samples] * self._released(answers.withheld)
        levels = (alike, _GROUP_CAUTION), (np.arange(len(alike)), _SAMPLE_CAUTION)
        for group_of, caution in levels:
            every_cell = group_of[:, None] * self._labels + np.arange(self._labels)
            cell_of, cells = pd.factorize(every_cell[answers.samples, answers.guesses])
            rates = _error_rates(cell_of, errors, answers.exposure, caution)
            errors -= answers.exposure[:, None] * rates[cell_of]
            places = pd.Index(cells).get_indexer(every_cell.ravel()).reshape(every_cell.shape)
            where, shape = np.nonzero(places >= 0), (len(alike), len(cells))
            for change, exposed in zip(changes, self._exposed, strict=True):
                change += csr_array((exposed[where], (where[0], places[where])), shape) @ rates
        return changes

    def _released(self, withheld: Array) -> Array:
        """The change from `unclassified` to what the model believed."""
        change = withheld.copy()
        change[..., self._unknown] -= withheld.sum(axis=-1)
        return change


def _trust_in_the_unfamiliar(answers: _Answers, drifts: NDArray[np.bool_]) -> Array:
    """For each sample, how far checks bore out the model's beliefs about unfamiliar objects."""
    borne_out, claimed = (
        np.bincount(answers.samples, (answers.withheld * other).sum(axis=1), len(drifts))
        for other in (answers.truth, answers.withheld)
    )
    usual = borne_out[~drifts].sum() / (claimed[~drifts].sum() + _TRUST_CAUTION)
    return ((borne_out + _TRUST_CAUTION * usual * ~drifts) / (claimed + _TRUST_CAUTION)).clip(0, 1)


def _error_rates(cell_of: Indices, errors: Array, exposure: Array, caution: float) -> Array:
    """For each cell, shrunk toward no error unless its answers agree, as James and Stein would."""
    sums = np.zeros((cell_of.max() + 1, errors.shape[1]))
    np.add.at(sums, cell_of, errors)
    exposed, noise = np.bincount(cell_of, exposure), np.bincount(cell_of, (errors**2).sum(axis=1))
    agreement = 1 - _AGREEMENT * noise / ((sums**2).sum(axis=1) + 1e-9)
    return sums * np.maximum(1 / (exposed + caution), agreement / exposed)[:, None]
