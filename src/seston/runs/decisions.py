"""People's decisions, and how they override a model's labels."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seston.runs.store import connected, now
from seston.runs.taxa import Taxa
from seston.sources.pictures import hash_text

FROM_SOURCE = "source"


class Decision(NamedTuple):
    sample: str
    object: str
    picture_hash: str
    label: str | None
    reviewer: str = ""


def record(run: Path, decisions: Iterable[Decision], origin: str) -> None:
    """Append decisions. They are on disk when this returns."""
    time = now()
    with connected(run) as store, store:
        store.executemany(
            "INSERT INTO decisions (sample, object, picture_hash, label, reviewer, origin, "
            "decided_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((*decision, origin, time) for decision in decisions),
        )


def record_from_source(run: Path, decisions: Sequence[Decision]) -> None:
    """Only those that are news: reading a source again must not undo a later review."""
    query = "SELECT object, picture_hash, label FROM decisions WHERE sample = ? AND origin = ?"
    with connected(run) as store:
        known = {
            (sample, name, seen): label
            for sample in {decision.sample for decision in decisions}
            for name, seen, label in store.execute(f"{query} ORDER BY id", [sample, FROM_SOURCE])
        }
    record(run, (d for d in decisions if known.get(d[:3]) != d.label), FROM_SOURCE)


def has_decisions(run: Path, sample: str) -> bool:
    with connected(run) as store:
        return bool(store.execute("SELECT 1 FROM decisions WHERE sample = ?", [sample]).fetchone())


def decided_labels(run: Path) -> list[str]:
    with connected(run) as store:
        found = store.execute("SELECT DISTINCT label FROM decisions WHERE label IS NOT NULL")
        return [label for (label,) in found]


class Overrides:
    """The decisions that stand in a run, and its taxa mapping."""

    COLUMNS = ("sample", "object", "picture_hash", "label", "reason")
    """What `apply` needs of the objects table."""

    def __init__(self, run: Path) -> None:
        self.taxa = Taxa.stored(run)
        with connected(run) as store:
            rows = store.execute(
                "SELECT sample, object, picture_hash, label, reviewer FROM decisions ORDER BY id"
            )
            latest = {row[:3]: row[3:] for row in rows}
        self._labels = {key: label for key, (label, _) in latest.items() if label is not None}
        self._reviewers = {key: reviewer for key, (_, reviewer) in latest.items() if reviewer}
        self._hashes = pa.array([int(key[2][1:], 16) for key in self._labels], pa.uint64())
        self._matched: set[tuple[str, str, str]] = set()

    def apply(self, objects: pa.Table) -> pa.Table:
        """The objects as `decided`, with their classes renamed and merged."""
        objects = self.decided(objects)
        for at, column in enumerate(objects.column_names):
            if column in ("label", "best_guess") and self.taxa.rows:
                names = objects[column].combine_chunks().dictionary_encode()
                renamed = pa.array(map(self.taxa.rename, names.dictionary.to_pylist()), pa.string())
                objects = objects.set_column(at, column, renamed.take(names.indices))
        return objects

    def reviewer(self, sample: str, name: str, picture_hash: int) -> str:
        return self._reviewers.get((sample, name, hash_text(picture_hash)), "")

    def reviewers(self) -> dict[tuple[str, str], set[str]]:
        """Who gave each label in each sample."""
        names: dict[tuple[str, str], set[str]] = {}
        for key in self._reviewers.keys() & self._labels.keys():
            cell = key[0], self.taxa.rename(self._labels[key])
            names.setdefault(cell, set()).add(self._reviewers[key])
        return names

    def decided(self, objects: pa.Table) -> pa.Table:
        """Put decisions in place of labels, and mark those rows in a `validated` column."""
        labels = objects["label"].combine_chunks()
        decided = self._labels_by_row(objects)
        validated = np.zeros(len(objects), bool)
        validated[list(decided)] = True
        labels = pc.replace_with_mask(labels, validated, pa.array(decided.values(), pa.string()))
        changed = {
            "label": labels,
            "reason": pc.if_else(validated, "", objects["reason"]),
            "validated": validated,
        }
        return pa.table(dict(zip(objects.column_names, objects.columns, strict=True)) | changed)

    @property
    def unmatched(self) -> list[str]:
        """Decisions whose picture was in none of the objects given to `apply`."""
        return [f"{key[0]}/{key[1]}" for key in self._labels if key not in self._matched]

    def _labels_by_row(self, objects: pa.Table) -> dict[int, str]:
        rows = np.flatnonzero(pc.is_in(objects["picture_hash"], self._hashes))
        decided = {}
        for row, item in zip(rows, objects.take(rows).to_pylist(), strict=True):
            key = item["sample"], item["object"], hash_text(item["picture_hash"])
            if key in self._labels:
                decided[int(row)] = self._labels[key]
                self._matched.add(key)
        return decided
