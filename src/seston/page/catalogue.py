"""A run's objects as arrays, so that a million can be filtered and sorted at each request."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seston.common.tables import read_own_table
from seston.datasets.copies import Indices
from seston.runs import schema
from seston.runs.audits import drawn_hashes, stored_audits
from seston.runs.decisions import Key, entries
from seston.runs.originals import Originals
from seston.runs.reasons import REASONS, UNCLASSIFIED, UNFAMILIAR
from seston.runs.run import Run, StoredSample
from seston.runs.store import connected
from seston.sources.pictures import Pixels, hash_text
from seston.sources.sample import Object

AUDIT = "Audit"
MOST_OBJECTS = 1_000_000

_COLUMNS = [
    "sample",
    "object",
    "best_guess",
    "reason",
    "score",
    "width_px",
    "height_px",
    "picture_hash",
]


class Catalogue:
    def __init__(self, folder: Path, root: Path | None, samples: str | Iterable[str] = ()) -> None:
        self.run, self.root = Run(folder), root
        self._originals = Originals(self.run, root)
        chosen = self.run.matching(samples)
        self.samples, self.total = [s.name for s in chosen], sum(s.scored for s in chosen)
        table = pa.concat_tables(self._at_hand(chosen))
        self.sample_of = pc.index_in(
            table["sample"], pa.array(self.samples, pa.string())
        ).to_numpy()
        self._names = table["object"].combine_chunks()
        self.is_unfamiliar = pc.equal(table["reason"], REASONS[UNFAMILIAR]).to_numpy()
        guesses = pc.if_else(self.is_unfamiliar, UNCLASSIFIED, table["best_guess"])
        guesses = guesses.combine_chunks().dictionary_encode()
        self.guess_names, self.guess_of = guesses.dictionary.to_pylist(), guesses.indices.to_numpy()
        self.scores, self.widths, self.heights, self.hashes = (
            table[c].to_numpy() for c in _COLUMNS[4:]
        )
        self.sides = np.maximum(self.widths, self.heights)
        self._by_hash = np.argsort(self.hashes)
        self._sorted_hashes = self.hashes[self._by_hash]
        self.queues = self._read_queues(folder / schema.FINDINGS)
        drawn = (self.row_of(key) for audit in stored_audits(folder) for key in audit.queue)
        if audit := {row: "" for row in drawn if row is not None}:
            self.queues[AUDIT] = audit

    def __len__(self) -> int:
        return len(self.hashes)

    def key(self, row: int) -> Key:
        name = self._names[row].as_py()
        return self.samples[self.sample_of[row]], name, hash_text(int(self.hashes[row]))

    def row_of(self, key: Key) -> int | None:
        seen = np.uint64(int(key[2][1:], 16))
        first, last = (self._sorted_hashes.searchsorted(seen, side) for side in ("left", "right"))
        return next((int(row) for row in self._by_hash[first:last] if self.key(row) == key), None)

    def rows_named(self, sample: str, names: Iterable[str]) -> list[int | None]:
        rows: Indices = np.flatnonzero(self.sample_of == self.samples.index(sample))
        found = pc.index_in(pa.array(names, pa.string()), self._names.take(rows)).to_pylist()
        return [None if at is None else int(rows[at]) for at in found]

    def fetch(self, row: int) -> tuple[Object, Pixels]:
        return self._originals.fetch(*self.key(row)[:2], int(self.hashes[row]))

    def read(self, row: int) -> Pixels:
        return self.fetch(row)[1]

    def _at_hand(self, samples: list[StoredSample]) -> Iterator[pa.Table]:
        """Of a huge run, all that is drawn or decided, and a fixed random part of the rest."""
        pieces, folder = self.run.objects(_COLUMNS, samples), self.run.folder
        if self.total <= MOST_OBJECTS:
            return pieces
        with connected(folder) as store:
            decided = [int(entry.key[2][1:], 16) for entry in entries(store)]
        needed = pa.array(decided + drawn_hashes(folder), pa.uint64())
        limit = pa.scalar(2**64 * MOST_OBJECTS // self.total, pa.uint64())
        return (
            piece.filter(pc.or_(pc.less(hashes, limit), pc.is_in(hashes, needed)))
            for piece in pieces
            for hashes in [piece["picture_hash"]]
        )

    def _read_queues(self, path: Path) -> dict[str, dict[int, str]]:
        """Each kind of finding: its rows in order, with what was found."""
        if not path.exists():
            return {}
        findings = read_own_table(path).assign(row=None)
        for sample, own in findings[findings["sample"].isin(self.samples)].groupby("sample"):
            findings.loc[own.index, "row"] = np.array(
                self.rows_named(sample, own["object"]), object
            )
        by_kind = findings.dropna(subset="row").groupby("finding", sort=False)
        return {kind: dict(zip(own["row"], own["detail"], strict=True)) for kind, own in by_kind}
