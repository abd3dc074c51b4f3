"""One pass over a run's objects, which everything that counts them starts from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seston.counting.amounts import LEAST_SEEN, Amounts, Grid, settled
from seston.counting.blocks import Block, Blocks
from seston.counting.corrections import Corrections
from seston.counting.drift import drift_of
from seston.counting.evidence import Audited, Evidence
from seston.counting.films import PEAK_COLUMNS, FilmCount
from seston.counting.waters import water_table
from seston.runs.audits import Audit, stored_audits
from seston.runs.decisions import NOT_OBJECTS
from seston.runs.overrides import Overrides
from seston.runs.reasons import UNCLASSIFIED
from seston.runs.run import Run
from seston.runs.taxa import Taxa


@dataclass(frozen=True)
class Tally:
    """Its grids have a row for each of `waters`, and a column for each of `labels`."""

    waters: pd.DataFrame
    labels: list[str]
    """All that could have been seen, and then the answers that are no objects."""
    predicted: Grid
    known: Amounts
    """What people decided."""
    estimated: Amounts
    """The other objects."""
    evidence: Evidence | None
    peaks: pd.DataFrame | None
    """`sample, label` and the `PEAK_COLUMNS`, if the run has films."""
    taxa: Taxa
    is_measured: bool
    has_nets: bool
    unmatched_decisions: list[str]
    audit_notes: list[str]

    @classmethod
    def of(cls, run: Run) -> Self:
        overrides, audits = Overrides(run.folder), stored_audits(run.folder)
        taxa, samples = overrides.taxa, [s for s in run.samples.values() if not s.left_out]
        blocks = Blocks(run, samples, overrides)
        sums = _Sums(len(samples), blocks.labels, audits, bool(run.class_shares))
        for block in blocks:
            sums.add(block)
        waters = water_table(run, samples, sums.heaviest, blocks.films)
        labels = _labels(run, taxa, blocks.labels, sums)

        audited = Audited(run, audits, overrides, blocks.digests())
        evidence, checks = audited.evidence(labels), audited.checks
        is_audited = np.zeros(len(samples), bool)
        if evidence is not None and sums.corrections:
            is_audited = np.isfinite(evidence.estimate[0, :, 0]) & (waters["kind"] != "MaxN")
            looks = pd.Series([drift_of(sample).looks_like for sample in samples])
            # What goes wrong in a drifting sample says little about the usual ones.
            alike = waters.groupby(["series", looks]).ngroup().to_numpy()
            changes = sums.corrections.learnt(checks, alike, (looks != "").to_numpy())
            sums.estimated[:, is_audited] += changes[:, is_audited]
        checked = pd.Series([key[0] for key in checks]).value_counts()
        waters = waters.assign(
            is_audited=is_audited, checks=waters["sample"].map(checked).fillna(0).astype(int)
        )

        columns = pd.Index(labels).get_indexer(list(map(taxa.rename, blocks.labels)))
        cells = np.array(list(map(taxa.cells_per_object, blocks.labels)), float)
        microns = np.array([sample.facts.microns_per_pixel for sample in samples], float)
        known, estimated = (
            Amounts.of(grids, cells, microns).merged(columns, len(labels))
            for grids in (sums.known, sums.estimated)
        )
        tally = cls(
            waters,
            labels,
            Amounts.merge(sums.predicted, columns, len(labels)),
            known,
            estimated,
            evidence,
            _peaks(blocks.films),
            taxa,
            run.is_measured,
            any(sample.facts.is_weighted_catch for sample in samples),
            overrides.unmatched,
            audited.notes,
        )
        return tally._with_max_n().settled()

    @property
    def shown_labels(self) -> list[str]:
        return [label for label in self.labels if label not in NOT_OBJECTS]

    def occurrences(self) -> pd.DataFrame:
        """`sample, label, validated` and the amounts, for what a person or the model saw."""
        is_seen = (self.predicted + self.known.objects > 0) & (self.estimated.objects >= LEAST_SEEN)
        parts = []
        for amounts, is_there in ((self.estimated, is_seen), (self.known, self.known.objects > 0)):
            rows, columns = cells = np.nonzero(is_there)
            names = {
                "sample": self.waters["sample"].array.take(rows),
                "label": np.take(self.labels, columns),
                "validated": amounts is self.known,
            }
            values = {name: grid[cells] for name, grid in amounts._asdict().items()}
            parts.append(pd.DataFrame(names | values))
        return pd.concat(parts).sort_values(["sample", "label", "validated"], ignore_index=True)

    @property
    def is_exact(self) -> np.ndarray:
        return self.predicted.sum(axis=1) == 0

    def bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """For objects and weighted objects, as in `Evidence`. NaN where there is no interval."""
        known = np.stack(self.known[:2])
        low = high = np.where(self.is_exact[:, None], known, np.nan)
        if self.evidence is not None:
            most = known + np.stack(self.estimated[:2]).sum(axis=2, keepdims=True)
            is_audited = (self.waters["is_audited"].to_numpy() & ~self.is_exact)[:, None]
            low, high = (
                np.where(is_audited, end.clip(known, np.maximum(known, most)), low)
                for end in self.evidence.interval()
            )
        return low, high

    def settled(self) -> Self:
        """With each estimate inside its interval, and each sample's adding up to its objects."""
        low, high = (bound - np.stack(self.known[:2]) for bound in self.bounds())
        is_seen = self.predicted > 0
        totals = self.predicted.sum(axis=1, keepdims=True)
        return replace(self, estimated=settled(self.estimated, totals, is_seen, low, high))

    def _with_max_n(self) -> Self:
        """Before a fixed camera animals leave and return, so only the most seen at once is sure."""
        is_fixed = (self.waters["kind"] == "MaxN").to_numpy()
        if self.peaks is None or not is_fixed.any():
            return self
        most = self.peaks.pivot(index="sample", columns="label", values="max_n")
        most = most.reindex(index=self.waters["sample"][is_fixed], columns=self.labels)
        most, is_checked = most.fillna(0).to_numpy(float), self.predicted[is_fixed] == 0
        self.predicted[is_fixed] = most * ~is_checked
        for amounts, own in ((self.known, most * is_checked), (self.estimated, most * ~is_checked)):
            for grid in amounts:
                grid[is_fixed] = own
        return self


class _Sums:
    """By sample and label, before renaming, of objects, weights, their squares and biovolume."""

    def __init__(self, samples: int, labels: list[str], audits: list[Audit], adjusts: bool) -> None:
        self._labels, self._unknown, self._adjusts = labels, labels.index(UNCLASSIFIED), adjusts
        shape = 4, samples, len(labels)
        self.known, self.estimated = np.zeros(shape), np.zeros(shape)
        self.predicted, self.heaviest = np.zeros(shape[1:]), np.zeros(samples)
        drawn = {key for audit in audits for key in audit.queue}
        self.corrections = Corrections(drawn, shape, self._unknown) if audits else None

    def add(self, block: Block) -> None:
        width, is_known, weights = len(self._labels), block.is_validated, block.weights
        labels = pc.index_in(block.objects["label"], pa.array(self._labels)).to_numpy()
        biovolume = weights * block.objects["biovolume_px"].to_numpy()
        amounts = np.stack([np.ones_like(weights), weights, weights**2, biovolume])
        if is_known.any():
            for grid, own in zip(self.known, np.where(is_known, amounts, 0), strict=True):
                grid[block.samples] += block.by_sample(labels, width, own)
            amounts[:, is_known] = 0
        self.predicted[block.samples] += block.by_sample(labels, width, amounts[0])
        beliefs = block.beliefs if self._adjusts else block.beliefs.best_only()
        beliefs = beliefs.replaced(block.is_unfamiliar, self._unknown)
        self.estimated[:, block.samples] += block.shared_out(amounts, beliefs, width)
        if self.corrections:
            self.corrections.add(block, beliefs, labels, amounts)
        starts = np.flatnonzero(np.diff(block.owners, prepend=-1))
        heaviest = np.maximum.reduceat(block.objects["weight"].to_numpy(), starts)
        self.heaviest[block.samples] = np.maximum(self.heaviest[block.samples], heaviest)


def _labels(run: Run, taxa: Taxa, given: list[str], sums: _Sums) -> list[str]:
    is_seen = (sums.known[0] + sums.predicted).any(axis=0)
    seen = [label for label, was_seen in zip(given, is_seen, strict=True) if was_seen]
    labels = set(map(taxa.rename, [*run.classes, *seen, *[UNCLASSIFIED] * run.abstains]))
    return sorted(labels, key=lambda name: (name in NOT_OBJECTS, name.casefold(), name))


def _peaks(films: dict[str, FilmCount]) -> pd.DataFrame | None:
    if not films:
        return None
    peaks = pd.concat(film.peaks.assign(sample=name) for name, film in films.items())
    return peaks[["sample", "label", *PEAK_COLUMNS]]
