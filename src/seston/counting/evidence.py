"""What audits prove about each sample's counts, however poor the model is."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.common.errors import some
from seston.runs.audits import Audit, keys_of, trained_on
from seston.runs.decisions import Key
from seston.runs.overrides import Overrides
from seston.runs.run import Run

type Array = NDArray[np.float64]

_NORMAL_95 = 1.96
_UNSEEN_95 = -np.log(0.05)
"""Errors of which the checks should have met this many are all missed one time in twenty."""


class Evidence(NamedTuple):
    """Each array is 2 × samples × labels: for objects, and for weighted objects.

    A sample that was not audited is NaN.
    """

    estimate: Array
    """Unbiased, but noisy."""
    variance: Array
    pending: Array
    """Objects that were set aside for a decision, and have none. They could have any label."""
    reach_up: Array
    """How much an object that was missed would have added, had it been drawn."""
    reach_down: Array

    def interval(self) -> tuple[Array, Array]:
        """Like Wilson's, it uses the variance that would hold if the truth lay at its end."""
        low = self.estimate - margin(self.variance, self.reach_down)
        return low, self.estimate.clip(0) + margin(self.variance, self.reach_up) + self.pending

    def times_the_checks_for(self, margins: Array) -> Array:
        """By what factor the checks must grow for such margins, in a very large sample."""
        return (_NORMAL_95**2 * self.variance + _UNSEEN_95 * self.reach_up * margins) / margins**2

    def with_exact(self, is_exact: NDArray[np.bool_], known: Sequence[Array]) -> Self:
        """A sample that people decided wholly adds its counts to a pool, and no doubt."""
        exact = zip_longest([np.stack(known)], self, fillvalue=np.zeros(1))
        return type(self)(*(np.where(is_exact[:, None], *pair) for pair in exact))

    def pooled(self, rows: NDArray[np.intp], pools: NDArray[np.intp], count: int) -> Self:
        """Pools that take none of the `rows` come out as NaN."""
        arrays = []
        for values, join in zip(self, [*[np.add] * 3, *[np.maximum] * 2], strict=True):
            arrays.append(joined := np.zeros((2, count, values.shape[2])))
            with np.errstate(invalid="ignore"):
                join.at(joined.swapaxes(0, 1), pools, values.swapaxes(0, 1)[rows])
            joined[:, np.bincount(pools, minlength=count) == 0] = np.nan
        return type(self)(*arrays)


def margin(variance: Array, reach: Array) -> Array:
    half = _UNSEEN_95 * reach / 2
    return half + np.sqrt(half**2 + _NORMAL_95**2 * variance)


@dataclass(frozen=True)
class _Round:
    """The part of an audit that counts."""

    audit: Audit
    strata: pd.DataFrame
    draws: pd.DataFrame
    """With each one's `label`, renamed."""
    next_ticket: float


class Audited:
    """The audits of some samples, whose content is as `digests` says."""

    def __init__(
        self, run: Run, audits: list[Audit], overrides: Overrides, digests: dict[str, str]
    ) -> None:
        self._overrides, self._samples = overrides, pd.Index(list(digests))
        self.notes: list[str] = []
        learnt = trained_on(run.folder, run.model_identity)
        rounds = (
            self._what_counts(number, audit, digests, learnt, run.model_identity)
            for number, audit in enumerate(audits, start=1)
        )
        self._rounds = [counted for counted in rounds if counted]

    @property
    def checks(self) -> set[Key]:
        """The answers that count as random draws."""
        return {key for r in self._rounds for key in keys_of(r.draws.dropna(subset="ticket"))}

    def evidence(self, labels: list[str]) -> Evidence | None:
        """Each round is an unbiased estimate. They are weighed by how densely they checked."""
        if not self._rounds:
            return None
        shape = 2, len(self._samples), len(labels)
        estimate, variance, pending, up, down = np.zeros((5, *shape))
        total = np.zeros((1, len(self._samples), 1))
        for counted in self._rounds:
            own = self._evidence(counted, pd.Index(labels), shape)
            density = np.nan_to_num(1 / (own.reach_up[:1, :, :1] + 1e-6))
            total += density
            estimate += density * own.estimate
            variance += density**2 * own.variance
            pending += density * own.pending
            up += np.nan_to_num(1 / (own.reach_up + 1e-12))
            down += np.nan_to_num(1 / (own.reach_down + 1e-12))
        total[total == 0] = np.nan
        reaches = (1 / (rate + 0 * total) for rate in (up, down))
        return Evidence(estimate / total, variance / total**2, pending / total, *reaches)

    def _what_counts(
        self, number: int, audit: Audit, digests: dict[str, str], learnt: set[str], model: str
    ) -> _Round | None:
        present = audit.samples[audit.samples["sample"].isin(self._samples)]
        is_same = present["content_digest"] == present["sample"].map(digests)
        if not is_same.all():
            changed = some(present["sample"][~is_same].unique(), 3)
            self.notes.append(f"Audit {number} no longer covers {changed}, whose objects changed.")
        draws = audit.draws[audit.draws["sample"].isin(present["sample"][is_same])]
        answers = map(self._overrides.label, keys_of(draws))
        draws = draws.assign(label=[a and self._overrides.taxa.rename(a) for a in answers])
        queue = draws.dropna(subset="ticket")
        is_open = queue["label"].isna()
        is_spent = queue["picture_hash"].isin(learnt) & (audit.model != model)
        # Skipping past a gap would let the reviewer, or the model, choose what counts.
        end = min([audit.next_ticket, *queue["ticket"][is_open | is_spent]])
        usable = int((queue["ticket"] < end).sum())
        if usable < len(queue):
            cause = (
                f"the model trained on {is_spent.sum():,} of them. Audit again"
                if is_spent.any()
                else f"{is_open.sum():,} have no answer yet"
            )
            self.notes.append(
                f"Of the {len(queue):,} draws of audit {number}, the first {usable:,} count as "
                f"random checks, since {cause}."
            )
        if not is_same.any() or (len(queue) and not usable):
            return None
        is_kept = draws["ticket"].isna() | (draws["ticket"] < end)
        return _Round(audit, present[is_same], draws[is_kept], end)

    def _evidence(self, counted: _Round, labels: pd.Index, shape: tuple[int, ...]) -> Evidence:
        audit, strata, draws = counted.audit, counted.strata, counted.draws
        merge = _one_hot(list(map(self._overrides.taxa.rename, audit.classes)), labels)

        def expected(table: pd.DataFrame) -> Array:
            return np.reshape(list(map(json.loads, table["expected"])), (-1, len(merge))) @ merge

        def gathered(table: pd.DataFrame, values: Any, power: int = 1, join: Any = np.add) -> Array:
            totals, rows = np.zeros(shape), self._samples.get_indexer(table["sample"])
            join.at(totals[0], rows, values)
            join.at(totals[1], rows, values * table[["weight"]].to_numpy(float) ** power)
            return totals

        aside, drawn = draws[draws["ticket"].isna()], draws.dropna(subset="ticket")
        known = aside.dropna(subset="label").groupby(["sample", "weight", "label"], as_index=False)
        known = known.size()
        errors = _one_hot(drawn["label"], labels) - expected(drawn)
        chances = np.minimum(1, drawn[["appeal"]].to_numpy(float) * counted.next_ticket)
        estimate = gathered(strata, expected(strata)) + gathered(drawn, errors / chances)
        estimate += gathered(known, _one_hot(known["label"], labels) * known[["size"]].to_numpy())

        least, favoured = (
            strata[[column]].to_numpy(float) * counted.next_ticket
            for column in ("least_appeal", "least_favoured_appeal")
        )
        with np.errstate(divide="ignore"):
            reach = -1 / np.log1p(-np.minimum(1, least))
        is_favoured = ~merge[~np.isin(audit.classes, audit.favoured)].any(axis=0)
        reach_down = np.where(is_favoured, np.minimum(reach, 1 / favoured), reach)
        outside = np.where(self._samples.isin(strata["sample"]), 0, np.nan)[:, None]
        return Evidence(
            estimate,
            gathered(drawn, errors**2 * (1 - chances) / chances**2, power=2),
            gathered(aside[aside["label"].isna()], 1),
            gathered(strata, reach, join=np.maximum) + outside,
            gathered(strata, reach_down, join=np.maximum) + outside,
        )


def _one_hot(names: Any, labels: pd.Index) -> Array:
    """An earlier model's class may have gone, and then has no column to add to."""
    return np.eye(len(labels) + 1)[labels.get_indexer(names), :-1]
