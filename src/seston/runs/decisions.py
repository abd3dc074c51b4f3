"""People's decisions, and what stands when several people have decided."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from seston.runs.reasons import UNCLASSIFIED
from seston.runs.store import connected, now

FROM_SOURCE, BLIND = "source", "blind review"

AMBIGUOUS, FALSE, DUPLICATE = "ambiguous", "false detection", "duplicate track"
NOT_OBJECTS = (FALSE, DUPLICATE)
"""Answers that take an object out of every count."""
NOT_CLASSES = (AMBIGUOUS, UNCLASSIFIED, *NOT_OBJECTS)
"""Answers that no model learns."""

type Key = tuple[str, str, str]
"""A sample, an object and its picture's hash."""


class Decision(NamedTuple):
    sample: str
    object: str
    picture_hash: str
    label: str | None
    """None takes back the decision before it."""
    reviewer: str = ""


class Entry(NamedTuple):
    id: int
    key: Key
    label: str | None
    reviewer: str
    origin: str


@dataclass(slots=True)
class Opinions:
    """All that was decided about one picture."""

    label: str | None = None
    """The last decision that was made in the open."""
    reviewer: str = ""
    blind: dict[str, str] = field(default_factory=dict)
    is_settled: bool = False

    def add(self, entry: Entry) -> None:
        if entry.origin != BLIND:
            self.label, self.reviewer = entry.label, entry.reviewer
            self.is_settled = entry.label is not None
        elif entry.label is None:
            self.blind.pop(entry.reviewer, None)
        else:
            self.blind[entry.reviewer], self.is_settled = entry.label, False

    def is_disputed(self, rename: Callable[[str], str]) -> bool:
        return not self.is_settled and len(set(map(rename, self.blind.values()))) > 1

    def standing(self, rename: Callable[[str], str]) -> tuple[str | None, str]:
        """The label that counts, and whose it is. While blind reviewers disagree, none does."""
        if self.is_settled or not self.blind:
            return self.label, self.reviewer
        if self.is_disputed(rename):
            return None, ""
        return next(iter(self.blind.values())), " | ".join(sorted(self.blind))


def entries(store: sqlite3.Connection, after: int = 0) -> Iterator[Entry]:
    """The decisions on objects, in order."""
    rows = store.execute(
        "SELECT id, sample, object, picture_hash, label, reviewer, origin FROM decisions "
        "WHERE id > ? AND box IS NULL ORDER BY id",
        [after],
    )
    return (Entry(row[0], row[1:4], *row[4:]) for row in rows)


def append(store: sqlite3.Connection, decisions: Iterable[Decision], origin: str) -> None:
    time = now()
    store.executemany(
        "INSERT INTO decisions (sample, object, picture_hash, label, reviewer, origin, decided_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        ((*decision, origin, time) for decision in decisions),
    )


def record(run: Path, decisions: Iterable[Decision], origin: str) -> None:
    """Append decisions. They are on disk when this returns."""
    with connected(run) as store, store:
        append(store, decisions, origin)


def record_from_source(run: Path, decisions: Sequence[Decision]) -> None:
    """Only those that are news: reading a source again must not undo a later review."""
    query = (
        "SELECT object, picture_hash, label FROM decisions "
        "WHERE sample = ? AND origin = ? AND box IS NULL ORDER BY id"
    )
    with connected(run) as store:
        known = {
            (sample, name, seen): label
            for sample in {decision.sample for decision in decisions}
            for name, seen, label in store.execute(query, [sample, FROM_SOURCE])
        }
    record(run, (d for d in decisions if known.get(d[:3]) != d.label), FROM_SOURCE)


def has_decisions(run: Path, sample: str) -> bool:
    with connected(run) as store:
        return bool(store.execute("SELECT 1 FROM decisions WHERE sample = ?", [sample]).fetchone())


def decided_labels(run: Path) -> list[str]:
    with connected(run) as store:
        found = store.execute("SELECT DISTINCT label FROM decisions WHERE label IS NOT NULL")
        return [label for (label,) in found]
