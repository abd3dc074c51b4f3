"""People's decisions, and how they override a model's labels."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seston.common.errors import SestonError
from seston.common.files import check_version, replacing
from seston.runs import schema
from seston.sources.pictures import hash_text

FORMAT_VERSION = 1

_STORED_COLUMNS = {
    "decisions": [
        *("sample", "object", "label", "picture_hash", "frame", "box"),
        *("reviewer", "origin", "decided_at"),
    ],
    "taxa": ["name", "becomes"],
}


class Decision(NamedTuple):
    sample: str
    object: str
    picture_hash: str
    label: str | None


def create_store(run: Path) -> None:
    """Give a run an empty label store, unless it has one."""
    if (run / schema.LABELS).exists():
        return
    tables = files(__package__).joinpath("labels.sql").read_text("utf-8")
    with replacing(run / schema.LABELS) as scratch, closing(sqlite3.connect(scratch)) as store:
        store.executescript(f"BEGIN; {tables} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")


def inherit(run: Path, earlier_run: Path) -> None:
    """Append, in order, what an earlier run's store has and this one's lacks."""
    with _connected(earlier_run) as earlier, _connected(run) as store, store:
        for table, columns in _STORED_COLUMNS.items():
            query = f"SELECT {', '.join(columns)} FROM {table} ORDER BY id"
            present = set(store.execute(query))
            lacking = [row for row in earlier.execute(query) if row not in present]
            slots = ", ".join("?" * len(columns))
            store.executemany(
                f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({slots})", lacking
            )


def record(run: Path, decisions: Iterable[Decision], reviewer: str, origin: str) -> None:
    """Append decisions. They are on disk when this returns."""
    now = datetime.now(UTC).isoformat(timespec="milliseconds")
    with _connected(run) as store, store:
        store.executemany(
            "INSERT INTO decisions (sample, object, picture_hash, label, reviewer, origin, "
            "decided_at) VALUES (?, ?, ?, ?, ?, ?, ?)",
            ((*decision, reviewer, origin, now) for decision in decisions),
        )


class Overrides:
    """The decisions that stand in a run, and its taxa mapping."""

    COLUMNS = ("sample", "object", "picture_hash", "label", "reason")
    """What `apply` needs of the objects table."""

    def __init__(self, run: Path) -> None:
        with _connected(run) as store:
            rows = store.execute(
                "SELECT sample, object, picture_hash, label FROM decisions ORDER BY id"
            )
            latest = {(sample, name, seen): label for sample, name, seen, label in rows}
            self._taxa = dict(store.execute("SELECT name, becomes FROM taxa ORDER BY id"))
        self._labels = {key: label for key, label in latest.items() if label is not None}
        self._hashes = pa.array([int(key[2][1:], 16) for key in self._labels], pa.uint64())
        self._matched: set[tuple[str, str, str]] = set()

    def rename(self, label: str) -> str:
        return self._taxa.get(label, label)

    def apply(self, objects: pa.Table) -> pa.Table:
        """Put decisions in place of labels, and mark those rows in a `validated` column."""
        labels = objects["label"].combine_chunks()
        decided = self._decided(objects)
        validated = np.zeros(len(objects), bool)
        validated[list(decided)] = True
        labels = pc.replace_with_mask(labels, validated, pa.array(decided.values(), pa.string()))
        names = labels.dictionary_encode()
        renamed = pa.array(map(self.rename, names.dictionary.to_pylist()), pa.string())
        changed = {
            "label": renamed.take(names.indices),
            "reason": pc.if_else(validated, "", objects["reason"]),
            "validated": validated,
        }
        return pa.table(dict(zip(objects.column_names, objects.columns, strict=True)) | changed)

    @property
    def unmatched(self) -> list[str]:
        """Decisions whose picture was in none of the objects given to `apply`."""
        return [f"{key[0]}/{key[1]}" for key in self._labels if key not in self._matched]

    def _decided(self, objects: pa.Table) -> dict[int, str]:
        rows = np.flatnonzero(pc.is_in(objects["picture_hash"], self._hashes))
        decided = {}
        for row, item in zip(rows, objects.take(rows).to_pylist(), strict=True):
            key = item["sample"], item["object"], hash_text(item["picture_hash"])
            if key in self._labels:
                decided[int(row)] = self._labels[key]
                self._matched.add(key)
        return decided


@contextmanager
def _connected(run: Path) -> Iterator[sqlite3.Connection]:
    # SQLite's default rollback journal works on network drives; write-ahead logging does not.
    path = run / schema.LABELS
    if not path.exists():
        raise SestonError(f"{path} is missing. Restore it: it holds people's decisions.")
    try:
        with closing(sqlite3.connect(path, timeout=30)) as store:
            check_version(path, store.execute("PRAGMA user_version").fetchone()[0], FORMAT_VERSION)
            yield store
    except sqlite3.DatabaseError as error:
        raise SestonError(f"{path} cannot be used: {error}.") from error
