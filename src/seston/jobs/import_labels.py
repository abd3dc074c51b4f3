"""Take people's labels into a run, from a table or from sorted folders."""

import getpass
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.sheets import frame_as_sheet, read_sheet
from seston.datasets.labelled import read_labelled
from seston.datasets.survey import Survey
from seston.runs.decisions import NOT_CLASSES, Decision, decided_labels, record
from seston.runs.overrides import Overrides
from seston.runs.reasons import UNCLASSIFIED
from seston.runs.run import Run
from seston.runs.sheet import SampleIndex
from seston.runs.taxa import label_key
from seston.runs.typed_table import Typed
from seston.sources.pictures import hash_text

_REQUIRED = {
    "object": ["object", "object_id", "file", "file_name", "filename", "image"],
    "label": ["label", "class", "taxon", "category", "species"],
}
_OPTIONAL = {"sample": ["sample", "sample_id"], "reviewer": ["reviewer", "annotator"]}

_Given = tuple[str, list[int], str, str]
"""Where a label stands in the user's file, the rows that it may mean, the label and who gave it."""

_Finder = Callable[[Callable[[pa.Table], Any]], pd.DataFrame]
"""Gives those of a run's objects that pass a test, since all might not fit in memory."""


@dataclass(frozen=True)
class Imported:
    decisions: int
    new_classes: list[str]
    unmatched: list[str]


def import_labels(run: PathLike, labels: Typed, *, reviewer: str | None = None) -> Imported:
    """`labels` is a table of `sample, object, label`, or a folder of class folders."""
    opened, overrides = Run(Path(run)), Overrides(Path(run))
    is_folder = isinstance(labels, str | os.PathLike) and Path(labels).is_dir()

    def objects_that(are_named: Callable[[pa.Table], Any]) -> pd.DataFrame:
        pieces = (piece.filter(are_named(piece)) for piece in opened.objects(Overrides.COLUMNS))
        return pa.concat_tables(map(overrides.apply, pieces)).to_pandas()

    objects, given = (_from_folders if is_folder else _from_table)(labels, objects_that)
    known = [*decided_labels(opened.folder), *opened.classes, *NOT_CLASSES]
    spellings = {label_key(name): name for name in [*known, *map(overrides.taxa.rename, known)]}
    classes, chosen = set(spellings.values()), dict[int, tuple[str, str, str]]()
    for place, rows, typed, who in given:
        label = spellings.setdefault(label_key(typed), typed)
        for row in rows:
            first, earlier, _ = chosen.setdefault(row, (place, label, who))
            if earlier != label:
                raise SestonError(f"{first} and {place} give one object two labels. Keep one.")
    decisions = [
        Decision(
            item.sample,
            item.object,
            hash_text(item.picture_hash),
            label,
            who or reviewer or getpass.getuser(),
        )
        for item, (_, label, who) in zip(
            objects.iloc[list(chosen)].itertuples(), chosen.values(), strict=True
        )
        if not (item.validated and item.label == overrides.taxa.rename(label))
    ]
    record(
        opened.folder,
        decisions,
        "a table" if isinstance(labels, pd.DataFrame) else os.fspath(labels),
    )
    unmatched = [
        f"{place} matches no object in this run, or several"
        for place, rows, *_ in given
        if not rows
    ]
    return Imported(
        len(decisions), sorted({d.label for d in decisions if d.label} - classes), unmatched
    )


def _from_table(labels: Typed, find: _Finder) -> tuple[pd.DataFrame, list[_Given]]:
    if isinstance(labels, pd.DataFrame):
        name, sheet = "The table", frame_as_sheet(labels, _REQUIRED, _OPTIONAL)
    else:
        name, sheet = os.fspath(labels), read_sheet(Path(labels), _REQUIRED, _OPTIONAL)
    if {"best_guess", "validated"} <= set(sheet):
        # In an edited objects table, the untouched rows are still only the model's guesses.
        is_checked = sheet["validated"].str.lower().isin(["true", "yes", "1", "x"])
        is_edited = (sheet["label"] != sheet["best_guess"]) & (sheet["label"] != UNCLASSIFIED)
        sheet = sheet[is_checked | is_edited]
    wanted = _loosely(pa.array(sheet["object"], pa.string()))
    objects = find(lambda piece: pc.is_in(_loosely(piece["object"]), wanted))
    by_name = objects.groupby(_loosely(pa.array(objects["object"])).to_pandas()).indices
    sheet, given = sheet.assign(loose_name=wanted.to_pylist()), []
    samples, index = objects["sample"].to_numpy(), SampleIndex(set(objects["sample"].unique()))
    names, hashes = objects["object"].to_numpy(), objects["picture_hash"].to_numpy()
    for number, typed in sheet[sheet["label"] != ""].to_dict("index").items():
        rows = list(by_name.get(typed["loose_name"], []))
        if typed.get("sample"):
            rows = [row for row in rows if samples[row] in index.find(typed["sample"])]
        if typed.get("picture_hash"):
            rows = [row for row in rows if hash_text(int(hashes[row])) == typed["picture_hash"]]
        rows = [row for row in rows if names[row] == typed["object"]] or rows
        place, who = f"{name}, row {number},", typed.get("reviewer", "")
        given.append((place, rows * (len(rows) == 1), typed["label"], who))
    return objects, given


def _from_folders(labels: Typed, find: _Finder) -> tuple[pd.DataFrame, list[_Given]]:
    """Pictures are known by their pixels, so files may have been renamed."""
    labelled = read_labelled(labels).without_unclassified()
    hashes, table = Survey.of(labelled.readers).hashes, labelled.table
    wanted = pa.array(hashes, pa.uint64())
    objects = find(lambda piece: pc.is_in(piece["picture_hash"], wanted))
    by_hash, given = objects.groupby("picture_hash").indices, []
    names, files = (
        _loosely(pa.array(texts, pa.string())).to_pylist()
        for texts in (objects["object"], [Path(path).name for path in table["path"]])
    )
    for path, label, seen, file in zip(table["path"], table["label"], hashes, files, strict=True):
        rows = list(by_hash.get(seen, []))
        given.append((path, [row for row in rows if names[row] == file] or rows, label, ""))
    return objects, given


def _loosely(names: pa.Array) -> pa.Array:
    """Without the letter case, ending and leading zeros that typing and spreadsheets lose."""
    names = pc.replace_substring(pc.utf8_lower(names), "\\", "/")
    return pc.utf8_ltrim(pc.replace_substring_regex(names, r"\.[a-z]+$", ""), "0")
