"""`labels.sqlite`, which holds what people said. Rows are only ever appended."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from seston.common.errors import SestonError
from seston.common.files import check_version, replacing
from seston.runs import schema

FORMAT_VERSION = 1

type TableKind = Literal["samples", "taxa", "classes"]
type Rows = dict[str, dict[str, Any]]
"""A table that a user gave: the values by column, for each sample or label."""

_INHERITED = "decisions", "given_tables", "audits", "audited_samples", "draws", "trained_on"


def create_store(run: Path) -> None:
    """Give a run an empty label store, unless it has one."""
    if (run / schema.LABELS).exists():
        return
    tables = files(__package__).joinpath("labels.sql").read_text("utf-8")
    with replacing(run / schema.LABELS) as scratch, closing(sqlite3.connect(scratch)) as store:
        store.executescript(f"BEGIN; {tables} PRAGMA user_version = {FORMAT_VERSION}; COMMIT;")


@contextmanager
def connected(run: Path) -> Iterator[sqlite3.Connection]:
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


def inherit(run: Path, earlier_run: Path) -> None:
    """Append, in order, what an earlier run's store has and this one's lacks."""
    if (frames := earlier_run / schema.FRAMES).exists() and not earlier_run.samefile(run):
        shutil.copytree(frames, run / schema.FRAMES, dirs_exist_ok=True)
    with connected(earlier_run) as earlier, connected(run) as store, store:
        for table in _INHERITED:
            described = store.execute(f"PRAGMA table_info({table})")
            columns = [name for _, name, *_ in described if name != "id"]
            query = f"SELECT {', '.join(columns)} FROM {table} ORDER BY rowid"
            present = set(store.execute(query))
            lacking = [row for row in earlier.execute(query) if row not in present]
            slots = ", ".join("?" * len(columns))
            store.executemany(
                f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({slots})", lacking
            )


def keep_table(run: Path, kind: TableKind, origin: str, rows: Rows) -> None:
    if given_tables(run, kind)[-1:] != [rows]:
        with connected(run) as store, store:
            store.execute(
                "INSERT INTO given_tables (kind, origin, content, given_at) VALUES (?, ?, ?, ?)",
                (kind, origin, json.dumps(rows), now()),
            )


def given_tables(run: Path, kind: TableKind) -> list[Rows]:
    """From the first that was given to the last."""
    with connected(run) as store:
        found = store.execute("SELECT content FROM given_tables WHERE kind = ? ORDER BY id", [kind])
        return [json.loads(content) for (content,) in found]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
