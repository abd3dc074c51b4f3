"""Put people's decisions and the taxa mapping in place of a model's labels."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seston.runs.decisions import Key, Opinions, entries
from seston.runs.store import connected
from seston.runs.taxa import Taxa
from seston.sources.pictures import hash_text


class Overrides:
    """The decisions that stand in a run, and its taxa mapping."""

    COLUMNS = ("sample", "object", "picture_hash", "label", "reason")
    """What `apply` needs of the objects table."""

    def __init__(self, run: Path) -> None:
        self.taxa = Taxa.stored(run)
        opinions: dict[Key, Opinions] = defaultdict(Opinions)
        with connected(run) as store:
            for entry in entries(store):
                opinions[entry.key].add(entry)
        latest = {key: own.standing(self.taxa.rename) for key, own in opinions.items()}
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

    @property
    def labels(self) -> list[str]:
        """Those that people gave, before renaming."""
        return sorted(set(self._labels.values()))

    def label(self, key: Key) -> str | None:
        return self._labels.get(key)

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
