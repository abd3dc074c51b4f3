"""Draw the objects whose checking best corrects the counts.

This is priority sampling (Duffield, Lund and Thorup, 2007). Every object gets a ticket, and the
lowest are drawn. The first few of a draw are thus a draw too, which saves a half-finished audit.
"""

import json
import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.counting.blocks import Block, Blocks
from seston.datasets.copies import Indices
from seston.runs.audits import KEY, Audit, drawn_hashes, stored_audits
from seston.runs.overrides import Overrides
from seston.runs.run import Run, StoredSample


class Shares(NamedTuple):
    """How the checks are spent. Those spread evenly bound the errors that the model is sure of."""

    evenly: float
    on_doubt: float
    on_favourites: float


_PLAIN, _FAVOURING = Shares(0.8, 0.2, 0), Shares(0.55, 0.1, 0.35)


def draw(
    run: Run, samples: list[StoredSample], count: int, favoured: list[str], seed: str
) -> Audit:
    """`favoured` are among the model's classes. The `seed` is hexadecimal."""
    blocks = Blocks(run, samples, Overrides(run.folder))
    drawing = _Drawing(run, samples, count, favoured, np.random.default_rng(int(seed, 16)))
    for block in blocks:
        drawing.add(block)
    if not drawing.strata:
        raise SestonError("Every object is decided or drawn already, so none is left to draw.")
    strata = pd.concat(drawing.strata, ignore_index=True)
    strata["content_digest"] = strata["sample"].map(blocks.digests())
    next_ticket = drawing.lowest["ticket"].iloc[count] if len(drawing.lowest) > count else math.inf
    drawn = drawing.lowest[:count]
    drawn = drawn.assign(probability=np.minimum(1, drawn["appeal"] * next_ticket))
    aside = pd.concat(drawing.set_aside).assign(probability=1.0)
    draws = pd.concat([aside[aside["sample"].isin(strata["sample"])], drawn], ignore_index=True)
    return Audit(seed, run.model_identity, run.classes, favoured, next_ticket, strata, draws)


class _Drawing:
    def __init__(
        self,
        run: Run,
        samples: list[StoredSample],
        count: int,
        favoured: list[str],
        random: np.random.Generator,
    ) -> None:
        self._count, self._random, self._classes = count, random, len(run.classes)
        self._names = np.array([sample.name for sample in samples], object)
        self._sizes = np.array([sample.scored for sample in samples])
        self._is_favoured = np.isin(run.classes, favoured)
        self._earlier = {key for audit in stored_audits(run.folder) for key in audit.queue}
        self._earlier_hashes = np.array(drawn_hashes(run.folder), np.uint64)
        self.lowest = pd.DataFrame()
        self.strata: list[pd.DataFrame] = []
        self.set_aside: list[pd.DataFrame] = []

    def add(self, block: Block) -> None:
        is_open = ~block.is_validated
        rows = np.flatnonzero(np.isin(block.objects["picture_hash"], self._earlier_hashes))
        is_open[rows] &= np.array([key not in self._earlier for key in block.keys(rows)], bool)
        self.set_aside.append(_listed(block, np.flatnonzero(~is_open)))
        if not is_open.any():
            return
        favour = (block.beliefs.odds * self._is_favoured[block.beliefs.classes]).sum(axis=1)
        appeal = self._appeal(block, favour)
        self.strata.append(self._strata(block, np.flatnonzero(is_open), appeal, favour))
        tickets = np.where(is_open, self._random.random(len(appeal)) / appeal, np.inf)
        bar = self.lowest["ticket"].iloc[-1] if len(self.lowest) > self._count else np.inf
        rows = np.flatnonzero(tickets < bar)
        rows = rows[np.argsort(tickets[rows])[: self._count + 1]]
        expected = block.beliefs.only(rows).matrix(self._classes).toarray()
        drawn = _listed(block, rows).assign(
            ticket=tickets[rows], appeal=appeal[rows], expected=_as_json(expected)
        )
        self.lowest = pd.concat([self.lowest, drawn]).sort_values("ticket")[: self._count + 1]

    def _appeal(self, block: Block, favour: NDArray[np.float32]) -> NDArray[np.float64]:
        """The roots weigh each sample's and each fraction's own precision against the pooled."""

        def relative(values: Any) -> NDArray[np.float64]:
            means = block.by_sample(0, 1, values) / block.by_sample(0, 1)
            return values / means[block.owners, 0]

        shares = _FAVOURING if self._is_favoured.any() else _PLAIN
        doubt = np.where(block.is_unfamiliar, 1, block.beliefs.doubt)
        appeal = shares.evenly + shares.on_doubt * relative(doubt + 1e-4)
        appeal += shares.on_favourites * relative(np.sqrt(favour) + 1e-4)
        sizes = self._sizes[block.samples][block.owners]
        return appeal * relative(np.sqrt(block.weights) + 1e-4) / np.sqrt(sizes)

    def _strata(
        self, block: Block, rows: Indices, appeal: NDArray[np.float64], favour: NDArray[np.float32]
    ) -> pd.DataFrame:
        objects = pd.DataFrame(
            {
                "sample": block.samples[block.owners],
                "weight": block.weights,
                "least_appeal": appeal,
                "least_favoured_appeal": appeal / (favour + 1e-9),
            }
        ).iloc[rows]
        groups = objects.groupby(["sample", "weight"])
        strata, beliefs = groups.min().reset_index(), block.beliefs.only(rows)
        cells = groups.ngroup().to_numpy()[:, None] * self._classes + beliefs.classes
        sums = np.bincount(cells.ravel(), beliefs.odds.ravel(), len(strata) * self._classes)
        return strata.assign(
            sample=self._names[strata["sample"]],
            objects=groups.size().to_numpy(),
            expected=_as_json(sums.reshape(len(strata), -1)),
        )


def _listed(block: Block, rows: Indices) -> pd.DataFrame:
    return pd.DataFrame(block.keys(rows), columns=KEY).assign(weight=block.weights[rows])


def _as_json(rows: NDArray[Any]) -> list[str]:
    return [json.dumps(row, separators=(",", ":")) for row in rows.astype(float).round(4).tolist()]
