"""The taxa table, which renames and merges classes and says what each of them is."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from seston.common.cells import BadCell, as_answer
from seston.common.errors import SestonError, some
from seston.common.progress import say
from seston.runs import store
from seston.runs.typed_table import Typed, TypedTable, positive

_HEADINGS = {
    "label": ["label", "class", "class_name", "name", "category", "taxon"],
    "becomes": ["becomes", "rename", "rename_to", "new_name", "new_label", "merge_into"],
    "living": ["living", "alive", "is_living"],
    "non_living": ["non_living", "nonliving"],
    "scientific_name": ["scientific_name", "scientificname"],
    "aphia_id": ["aphia_id", "aphiaid", "worms_id", "worms", "scientificnameid"],
    "ecotaxa_id": ["ecotaxa_id"],
    "cells_per_object": ["cells_per_object"],
    "alert_per_l": ["alert_per_l", "alert_level", "alert"],
}


@dataclass(frozen=True)
class Taxon:
    living: bool = True
    scientific_name: str | None = None
    aphia_id: int | None = None
    ecotaxa_id: int | None = None
    cells_per_object: float | None = None
    alert_per_l: float | None = None
    """In cells where `cells_per_object` is given, and otherwise in objects."""


@dataclass(frozen=True)
class Taxa:
    rows: store.Rows
    name: str = ""

    @classmethod
    def read(cls, table: Typed) -> Self:
        typed = TypedTable.read(table, _HEADINGS)
        numbers = typed.numbers(["cells_per_object", "alert_per_l"])
        rows = typed.rows(
            dict.fromkeys(["becomes", "scientific_name"], str)
            | dict.fromkeys(["living", "non_living"], as_answer)
            | dict.fromkeys(["aphia_id", "ecotaxa_id"], _identifier)
            | dict.fromkeys(["cells_per_object", "alert_per_l"], positive(numbers))
        )
        for row in rows.values():
            if (is_dead := row.pop("non_living", None)) is not None:
                row["living"] = not is_dead
        taxa = cls(
            {n: {c: v for c, v in row.items() if v is not None} for n, row in rows.items()},
            typed.name,
        )
        for label, row in taxa.rows.items():
            if taxa._by_key[label_key(label)] != row:
                raise SestonError(f"{taxa.name} has two rows for {label}. Keep one.")
            taxa.taxon(taxa.rename(label))  # Circles and contradictions are refused before storing.
        return taxa

    @classmethod
    def stored(cls, run: Path) -> Self:
        """The last taxa table, with the names that were changed in review."""
        taxa = cls([{}, *store.given_tables(run, "taxa")][-1])
        for change in store.given_tables(run, "classes"):
            ((label, row),) = change.items()
            taxa = taxa._with_renaming(label, row["becomes"])
        return taxa

    @classmethod
    def add_renaming(cls, run: Path, label: str, becomes: str) -> None:
        taxa = cls.stored(run)._with_renaming(label, becomes)
        taxa.taxon(becomes)  # A merge of classes that contradict each other is refused.
        store.keep_table(run, "classes", "review", {label: {"becomes": becomes}})

    def _with_renaming(self, label: str, becomes: str) -> Self:
        """A name that was given up can be taken again, and then stands for itself."""
        is_taken_back = label_key(label) in map(label_key, self._chain(becomes))
        rows = dict(self.rows)
        for name in [label, *[becomes] * is_taken_back]:
            row = self._by_key.get(label_key(name), {}) | {"becomes": becomes}
            rows = {name: row} | {n: r for n, r in rows.items() if label_key(n) != label_key(name)}
        return type(self)(rows, self.name or "the taxa table")

    def keep(self, run: Path, labels: Iterable[str]) -> None:
        """Replace the run's last one, and report the rows that match none of `labels`."""
        known = {label_key(name) for label in labels for name in self._chain(label)}
        if unmatched := [label for label in self.rows if label_key(label) not in known]:
            say(f"These rows of {self.name} match no label: {some(unmatched, 20)}.")
        store.keep_table(run, "taxa", self.name, self.rows)

    def rename(self, label: str) -> str:
        return self._chain(label)[-1]

    def taxon(self, label: str) -> Taxon:
        """For a label after renaming: what its own row says, or else what was merged into it."""
        own, facts = self._by_key.get(label_key(label), {}), {}
        members = self._members.get(label_key(label), [])
        for fact in (field.name for field in fields(Taxon)):
            given = {own[fact]} if fact in own else {row[fact] for row in members if fact in row}
            if len(given) > 1 and fact != "cells_per_object":
                raise SestonError(
                    f"In {self.name}, the classes that become '{label}' differ in {fact}. "
                    f"Add a row for '{label}' that settles it."
                )
            if given:
                facts[fact] = min(given)
        return Taxon(**facts)

    def cells_per_object(self, label: str) -> float | None:
        """For a label before renaming, since chains and single cells may be merged."""
        rows = (self._by_key.get(label_key(name), {}) for name in self._chain(label))
        return next((row["cells_per_object"] for row in rows if "cells_per_object" in row), None)

    @cached_property
    def _by_key(self) -> store.Rows:
        return {label_key(label): row for label, row in self.rows.items()}

    @cached_property
    def _members(self) -> dict[str, list[dict[str, Any]]]:
        members: dict[str, list[dict[str, Any]]] = {}
        for label, row in self.rows.items():
            members.setdefault(label_key(self.rename(label)), []).append(row)
        return members

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """One spelling for each new name, however the rows and the labels spell it."""
        new_names = (row["becomes"] for row in reversed(self.rows.values()) if "becomes" in row)
        return {label_key(name): name for name in new_names}

    def _next(self, key: str) -> str:
        return label_key(self._by_key.get(key, {}).get("becomes", key))

    def _chain(self, label: str) -> list[str]:
        chain = [label_key(label)]
        while (name := self._next(chain[-1])) != chain[-1]:
            if name in chain:
                raise SestonError(f"In {self.name}, '{label}' is renamed in a circle.")
            chain.append(name)
        return [self._spellings.get(key, label) for key in chain]


def label_key(label: str) -> str:
    return re.sub(r"[\s_]+", " ", label.casefold())


def _identifier(text: str) -> int:
    found = re.fullmatch(
        r"(?:urn:lsid:marinespecies\.org:taxname:|.*[?&]id=)?(\d{1,12})(?:\.0)?", text
    )
    if not found:
        raise BadCell("is not a whole number")
    return int(found[1])
