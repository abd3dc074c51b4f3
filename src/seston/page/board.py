"""The decisions on a catalogue's objects, as each reviewer may see them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import combinations
from threading import RLock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.page.catalogue import Catalogue
from seston.runs.decisions import AMBIGUOUS, BLIND, NOT_CLASSES, Decision, Opinions, append, entries
from seston.runs.reasons import UNCLASSIFIED
from seston.runs.store import connected
from seston.runs.taxa import Taxa, label_key

OPEN = "review"
NONE = -1

type Codes = NDArray[np.int32]
"""For each object, a place in `Board.classes`, or `NONE`."""


class Conflict(SestonError):
    def __init__(self) -> None:
        super().__init__(
            "Someone has decided on this since the page was loaded. Nothing was saved."
        )


class Viewer(NamedTuple):
    reviewer: str
    is_blind: bool

    @property
    def channel(self) -> str | None:
        """Whose decisions it sees: one blind reviewer's own, or else all that stand."""
        return self.reviewer if self.is_blind else None


class Change(NamedTuple):
    row: int
    version: int
    label: str | None


class Board:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self._folder = catalogue, catalogue.run.folder
        self.lock = RLock()
        self.opinions: dict[int, Opinions] = defaultdict(Opinions)
        self.latest = 0
        """The last decision that was read, which tells whether anything has changed."""
        self._versions: dict[tuple[str | None, int], int] = {}
        self._rebuild()

    def labels(self, viewer: Viewer) -> Codes:
        return self._labels[viewer.channel]

    def own(self, viewer: Viewer, row: int) -> dict[str, Any]:
        """What a page must send back to change a decision, and to undo that."""
        opinions = self.opinions.get(row) or Opinions()
        label = opinions.blind.get(viewer.reviewer) if viewer.is_blind else opinions.label
        return {"version": self._versions.get((viewer.channel, row), 0), "own": label}

    def refresh(self) -> None:
        """Take in what other pages and commands have decided."""
        with self.lock, connected(self._folder) as store:
            self._read(store)

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Nobody else can write between the checks inside and the commit, which ends on disk."""
        with self.lock, connected(self._folder) as store:
            with store:
                store.execute("BEGIN IMMEDIATE")
                self._read(store)
                yield store
            self._read(store)

    def decide(self, viewer: Viewer, changes: list[Change]) -> None:
        with self.writing() as store:
            if any(self.own(viewer, c.row)["version"] != c.version for c in changes):
                raise Conflict
            self.append(store, viewer, {change.row: change.label for change in changes})

    def append(
        self, store: sqlite3.Connection, viewer: Viewer, labels: dict[int, str | None]
    ) -> None:
        decisions = (
            Decision(*self._catalogue.key(row), label and self.spelt(label), viewer.reviewer)
            for row, label in labels.items()
        )
        append(store, decisions, BLIND if viewer.is_blind else OPEN)

    def spelt(self, label: str) -> str:
        return next((name for name in self.classes if label_key(name) == label_key(label)), label)

    def rename(self, label: str, becomes: str) -> None:
        """Naming a class as itself adds it, and naming it as another merges the two."""
        if label in NOT_CLASSES:
            raise SestonError(f"'{label}' is an answer and not a class, so it keeps its name.")
        with self.lock:
            is_respelt = label != becomes and label_key(label) == label_key(becomes)
            Taxa.add_renaming(self._folder, label, becomes if is_respelt else self.spelt(becomes))
            self._rebuild()

    def agreement(self) -> list[dict[str, Any]]:
        """For each pair of blind reviewers, over the objects that both have labelled."""
        answers = defaultdict(list)
        for opinions in self.opinions.values():
            for pair in combinations(sorted(opinions.blind), 2):
                answers[pair].append([self._code(opinions.blind[name]) for name in pair])
        return [
            {"reviewers": pair} | _agreement(np.array(both, np.int32))
            for pair, both in answers.items()
        ]

    def _rebuild(self) -> None:
        catalogue = self._catalogue
        self.taxa, self.classes = Taxa.stored(self._folder), list[str]()
        self._codes: dict[str, int] = {}
        for name in (*catalogue.run.classes, *self.taxa.rows, AMBIGUOUS):
            self._code(name)
        codes = [
            NONE if name == UNCLASSIFIED else self._code(name) for name in catalogue.guess_names
        ]
        self.guesses = np.array(codes, np.int32)[catalogue.guess_of]
        self._labels: dict[str | None, Codes] = defaultdict(
            lambda: np.full(len(catalogue), NONE, np.int32)
        )
        self.disputed: set[int] = set()
        for row in self.opinions:
            self._show(row, self.opinions[row].blind)
        self.refresh()

    def _read(self, store: sqlite3.Connection) -> None:
        for entry in entries(store, self.latest):
            self.latest = entry.id
            if (row := self._catalogue.row_of(entry.key)) is not None:
                self.opinions[row].add(entry)
                blind = [entry.reviewer] * (entry.origin == BLIND)
                self._versions |= {(channel, row): entry.id for channel in (None, *blind)}
                self._show(row, blind)

    def _show(self, row: int, reviewers: Iterable[str]) -> None:
        opinions = self.opinions[row]
        self._labels[None][row] = self._code(opinions.standing(self.taxa.rename)[0])
        for name in reviewers:
            self._labels[name][row] = self._code(opinions.blind.get(name))
        if opinions.is_disputed(self.taxa.rename):
            self.disputed.add(row)
        else:
            self.disputed.discard(row)

    def _code(self, label: str | None) -> int:
        if label is None:
            return NONE
        if label not in self._codes:
            if (name := self.taxa.rename(label)) not in self.classes:
                self.classes.append(name)
            self._codes[label] = self.classes.index(name)
        return self._codes[label]


def _agreement(both: Codes) -> dict[str, Any]:
    """`kappa` is Cohen's."""
    first, second = (np.bincount(own, minlength=both.max() + 1) / len(both) for own in both.T)
    agreed, by_chance = float(np.mean(both[:, 0] == both[:, 1])), float(first @ second)
    kappa = (agreed - by_chance) / (1 - by_chance) if by_chance < 1 else None
    return {"objects": len(both), "agreed": agreed, "kappa": kappa}
