"""Store each audit's draw with its probabilities and its population."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from seston.runs.decisions import Key
from seston.runs.store import connected, now
from seston.sources.pictures import hash_text

if TYPE_CHECKING:
    import pandas as pd

KEY = ["sample", "object", "picture_hash"]


@dataclass(frozen=True)
class Audit:
    """One round. `labels.sql` explains the fields and the tables' columns."""

    seed: str
    model: str
    classes: list[str]
    favoured: list[str]
    next_ticket: float
    """The lowest that was not drawn. An object's probability is this times its appeal, up to 1."""
    samples: pd.DataFrame
    draws: pd.DataFrame
    """In the order of their tickets, after the objects that were set aside."""

    @property
    def queue(self) -> list[Key]:
        return keys_of(self.draws.dropna(subset="ticket"))


def keys_of(objects: pd.DataFrame) -> list[Key]:
    return list(zip(*(objects[column].tolist() for column in KEY), strict=True))


def record(run: Path, audit: Audit) -> None:
    names = map(json.dumps, (audit.classes, audit.favoured))
    with connected(run) as store, store:
        store.execute(
            "INSERT INTO audits VALUES (?, ?, ?, ?, ?, ?)",
            (audit.seed, now(), audit.model, *names, audit.next_ticket),
        )
        for table, rows in (("audited_samples", audit.samples), ("draws", audit.draws)):
            columns, slots = ", ".join(rows.columns), ", ?" * len(rows.columns)
            store.executemany(
                f"INSERT INTO {table} (audit, {columns}) VALUES (?{slots})",
                ((audit.seed, *row) for row in rows.itertuples(index=False)),
            )


def stored_audits(run: Path) -> list[Audit]:
    import pandas as pd

    with connected(run) as store:

        def rows(table: str, seed: str) -> pd.DataFrame:
            query = f"SELECT * FROM {table} WHERE audit = ? ORDER BY rowid"
            return pd.read_sql(query, store, params=[seed]).drop(columns="audit")

        found = store.execute("SELECT * FROM audits ORDER BY drawn_at, rowid").fetchall()
        return [
            Audit(
                seed,
                model,
                json.loads(classes),
                json.loads(favoured),
                next_ticket,
                rows("audited_samples", seed),
                rows("draws", seed),
            )
            for seed, _, model, classes, favoured, next_ticket in found
        ]


def drawn_hashes(run: Path) -> list[int]:
    with connected(run) as store:
        found = store.execute("SELECT picture_hash FROM draws WHERE ticket IS NOT NULL")
        return [int(text[1:], 16) for (text,) in found]


def record_training(run: Path, model: str, hashes: Iterable[int]) -> None:
    with connected(run) as store, store:
        store.executemany(
            "INSERT OR IGNORE INTO trained_on VALUES (?, ?)",
            ((model, hash_text(value)) for value in hashes),
        )


def trained_on(run: Path, model: str) -> set[str]:
    with connected(run) as store:
        found = store.execute("SELECT picture_hash FROM trained_on WHERE model = ?", [model])
        return {text for (text,) in found}
