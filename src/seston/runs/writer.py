"""Add to a run folder. A part counts only once its `samples` file is on disk."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from seston import __version__
from seston.common.errors import SestonError
from seston.common.files import read_versioned, remove_scratch, replacing, write_json
from seston.common.outputs import MANIFEST, already_exists, check_kind, check_writable, not_ours
from seston.runs import schema, store
from seston.runs.decisions import Decision, record_from_source
from seston.runs.reasons import REASONS, UNCLASSIFIED
from seston.runs.run import is_run, part_numbers
from seston.runs.strangeness import Strangeness, overall
from seston.sources.folders import as_text
from seston.sources.pictures import hash_text
from seston.sources.sample import Object, Sample

PART_ROWS = 50_000
PART_SECONDS = 4

_OUR_NAMES = (
    schema.FILMS,
    schema.FINDINGS,
    schema.FINDINGS_PAGE,
    schema.OBJECT_PARTS,
    schema.SAMPLE_PARTS,
    schema.COUNTS,
    schema.REPORT,
    MANIFEST,
)


@dataclass(frozen=True)
class Batch:
    """Consecutive objects of one sample. The arrays have a row for each of `objects`."""

    sample: Sample
    objects: list[Object]
    probabilities: NDArray[np.float32]
    reasons: NDArray[np.uint8]
    novelty: NDArray[np.float32]
    extras: NDArray[np.float32]
    shapes: NDArray[np.int32]
    hashes: NDArray[np.uint64]
    measures: NDArray[np.float32]
    unreadable: dict[str, str]


class RunWriter:
    def __init__(self, folder: Path, model: dict[str, Any]) -> None:
        self._folder = folder
        self._classes = model["classes"]
        self._extra_columns = model["extra_columns"]
        self._part = max(
            _next_part(folder),
            read_versioned(folder / schema.SETTINGS, schema.FORMAT_VERSION)["first_part"],
        )
        self._stamps: dict[str, str] = {}
        self._start_part()

    def announce(self, sample: Sample, stamp: str, begins: bool) -> None:
        """Record a sample before its objects, so that a run cut short shows what it lacks."""
        self._stamps[sample.name] = stamp
        self._rows.append(self._sample_row(sample, begins))

    def add(self, batch: Batch) -> None:
        if not self._batches or self._batches[-1].sample is not batch.sample:
            self._rows.append(self._sample_row(batch.sample, begins=False))
        row = self._rows[-1]
        row["rows"] += len(batch.objects)
        row["unreadable"] += batch.unreadable.items()
        for name, amount in Strangeness.of(batch.novelty)._asdict().items():
            row[name] += amount
        self._batches.append(batch)
        self._objects += len(batch.objects)
        if self._objects >= PART_ROWS or time.monotonic() - self._opened > PART_SECONDS:
            self.commit()

    def commit(self) -> None:
        """If this fails, what it held is dropped, and the run lacks it as after a kill."""
        try:
            self._write_part()
        finally:
            self._start_part()

    def _write_part(self) -> None:
        if validated := list(_validated(self._batches)):
            record_from_source(self._folder, validated)
        if self._objects:
            table = _objects_table(self._batches, self._classes)
            extras = np.concatenate([batch.extras for batch in self._batches]).round(4)
            for name, values in zip(self._extra_columns, extras.T, strict=True):
                table = table.append_column(name, pa.array(values))
            self._write(schema.OBJECT_PARTS, table)
        if self._rows:
            self._write(schema.SAMPLE_PARTS, pa.Table.from_pylist(self._rows, schema.SAMPLES))
            self._part += 1

    def _start_part(self) -> None:
        self._rows: list[dict[str, Any]] = []
        self._batches: list[Batch] = []
        self._objects = 0
        self._opened = time.monotonic()

    def _sample_row(self, sample: Sample, begins: bool) -> dict[str, Any]:
        return {
            "sample": sample.name,
            "format": sample.format,
            "root": os.fsencode(sample.root),
            "source": os.fsencode(sample.source),
            "stamp": self._stamps[sample.name],
            "parts": list(map(os.fsencode, sample.parts)),
            "failure": as_text(sample.failure),
            "left_out": sample.left_out,
            "notes": list(map(as_text, sample.notes)),
            "losses": list(map(as_text, sample.losses)),
            "total": len(sample) * sample.is_countable,
            "is_whole": sample.is_whole,
            **vars(sample.facts),
            "begins": begins,
            "offset": self._objects,
            "rows": 0,
            "unreadable": [],
            **Strangeness()._asdict(),
        }

    def _write(self, name: str, table: pa.Table) -> None:
        path = self._folder / name / schema.part_name(self._part)
        unique = {"object", "score", "picture_hash", "top_scores", *schema.MEASURES}
        repetitive = [column for column in table.column_names if column not in unique]
        with replacing(path) as scratch, scratch.open("wb") as file:
            pq.write_table(table, file, compression="zstd", use_dictionary=repetitive)


@contextmanager
def writing_run(
    folder: Path, model: dict[str, Any], overwrite: bool, measure: bool
) -> Iterator[RunWriter]:
    """Create a run, add to one made by the same model, or start one afresh.

    A run that was once measured stays so, until it is overwritten.
    """
    _check_target(folder, overwrite)
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / schema.LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout as error:
        raise SestonError(f"Another seston is writing to {folder}. Let it finish.") from error
    try:
        if is_run(folder):
            stored = read_versioned(folder / schema.SETTINGS, schema.FORMAT_VERSION)
            if not overwrite and stored["model"]["identity"] != model["identity"]:
                raise SestonError(
                    f"{folder} was made by another model, {stored['model']['name']}. Choose "
                    "another path, or add --overwrite, which keeps people's decisions."
                )
            if not overwrite:
                changed = {"model": model, "measure": measure or stored["measure"]}
                write_json(folder / schema.SETTINGS, stored | changed)
        if overwrite or not is_run(folder):
            _start_afresh(folder, model, measure)
        store.create_store(folder)
        for name in (schema.SETTINGS, schema.LABELS):
            remove_scratch(folder, f"{name}.*")
        for name in (schema.OBJECT_PARTS, schema.SAMPLE_PARTS, schema.FILMS):
            remove_scratch(folder / name)
        writer = RunWriter(folder, model)
        yield writer
        writer.commit()
    finally:
        lock.release()


def _check_target(folder: Path, overwrite: bool) -> None:
    check_writable(folder / schema.SETTINGS)
    if (folder / schema.LABELS).exists():
        store.given_tables(folder, "taxa")  # A store that cannot be used must stop an overwrite.
    if folder.is_file() or folder.suffix.lower() in (".tsv", ".txt", ".xlsx", ".json"):
        raise SestonError(f"{folder} names a file. Give a folder, or a name in .csv or .parquet.")
    if is_run(folder) or not folder.exists():
        return
    check_kind(folder, "run")
    if not overwrite and any(not path.name.startswith(".") for path in folder.iterdir()):
        raise already_exists(folder)
    if taken := [folder / name for name in _OUR_NAMES if (folder / name).exists()]:
        raise not_ours(taken)


def _next_part(folder: Path) -> int:
    return max(part_numbers(folder / schema.SAMPLE_PARTS), default=0) + 1


def _start_afresh(folder: Path, model: dict[str, Any], measure: bool) -> None:
    # One write disowns every earlier part, so a kill cannot leave two models' labels mixed.
    settings = {
        "format_version": schema.FORMAT_VERSION,
        "seston_version": __version__,
        "first_part": _next_part(folder),
        "model": model,
        "measure": measure,
    }
    write_json(folder / schema.SETTINGS, settings)
    for table in (schema.SAMPLE_PARTS, schema.OBJECT_PARTS):
        for part in part_numbers(folder / table):
            (folder / table / schema.part_name(part)).unlink()


def _validated(batches: list[Batch]) -> Iterator[Decision]:
    for batch in batches:
        for item, seen in zip(batch.objects, batch.hashes.tolist(), strict=True):
            if item.validation:
                yield Decision(batch.sample.name, item.name, hash_text(seen), *item.validation)


def top_scores(probabilities: NDArray[np.float32]) -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The classes that a run keeps for each object, likeliest first, and their scores."""
    top = np.argsort(-probabilities, axis=1, kind="stable")[:, : schema.TOP_SCORES]
    return top, np.take_along_axis(probabilities, top, axis=1)


def _objects_table(batches: list[Batch], classes: list[str]) -> pa.Table:
    probabilities = np.concatenate([batch.probabilities for batch in batches])
    shapes = np.concatenate([batch.shapes for batch in batches])
    novelty = np.concatenate([batch.novelty for batch in batches])
    objects = [item for batch in batches for item in batch.objects]
    owners = np.repeat(np.arange(len(batches)), [len(batch.objects) for batch in batches])
    top, scores = top_scores(probabilities)
    reasons = np.concatenate([batch.reasons for batch in batches])
    guesses = pa.array(classes).take(top[:, 0])
    columns = {
        "sample": pa.array([batch.sample.name for batch in batches]).take(owners),
        "object": [item.name for item in objects],
        "label": pc.if_else(reasons > 0, UNCLASSIFIED, guesses),
        "score": scores[:, 0].round(4),
        "best_guess": guesses,
        "reason": pa.array(REASONS).take(reasons),
        "width_px": shapes[:, 1],
        "height_px": shapes[:, 0],
        "acquisition": [item.acquisition for item in objects],
        "weight": [item.weight for item in objects],
        "picture_hash": np.concatenate([batch.hashes for batch in batches]),
        "source": pa.array([as_text(batch.sample.source) for batch in batches]).take(owners),
        "novelty": pa.array(overall(novelty).round(2), from_pandas=True),
        "top_classes": _rows_as_lists(top.astype(np.uint16)),
        "top_scores": _rows_as_lists(scores.astype(np.float16)),
        "other_scores": (1 - scores.sum(axis=1)).clip(0).astype(np.float16),
        **dict(zip(schema.MEASURES, np.concatenate([b.measures for b in batches]).T, strict=True)),
    }
    return pa.table(columns, schema=schema.OBJECTS)


def _rows_as_lists(values: NDArray[Any]) -> pa.Array:
    offsets = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, values.ravel())
