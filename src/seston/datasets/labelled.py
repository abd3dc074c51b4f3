"""Read a labelled set: class folders, a table of paths and labels, or instruments' own labels."""

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from seston.common.errors import SestonError, some
from seston.common.files import PathLike
from seston.common.names import original_text
from seston.common.outputs import MANIFEST
from seston.common.sheets import clean_text, frame_as_sheet, read_sheet
from seston.datasets.labelled_set import COLUMNS, LabelledSet
from seston.datasets.reviewed import from_run
from seston.runs.run import is_run
from seston.runs.sheet import Sheet
from seston.runs.typed_table import Typed
from seston.sources import samples_in
from seston.sources.folders import FolderSample, as_text, image_files
from seston.sources.ifcb.names import bin_of_picture
from seston.sources.pictures import SUFFIXES, Reader, read_picture
from seston.sources.repeats import without_repeats
from seston.sources.sample import Folder, Located, Object, Sample
from seston.sources.walk import is_clutter, walk

type Data = PathLike | pd.DataFrame

LISTING = "labels.csv"
"""In a folder that `dataset merge` or `split` wrote, this table is the set."""

SPLIT_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["val", "valid", "validation"], "val"),
    **dict.fromkeys(["test", "testing"], "test"),
}
PATH_HEADINGS = [
    *("path", "file_path", "filepath", "image_path"),
    *("file", "file_name", "filename", "image"),
]
_HEADINGS = {
    "path": PATH_HEADINGS,
    "label": ["label", "class", "taxon", "category", "species"],
}


def read_labelled(
    data: Data, samples: Typed | None = None, with_audits: bool = True
) -> LabelledSet:
    """`samples` is a sample sheet, for its pixel sizes. `with_audits` matters to a run."""
    sheet, labelled = Sheet.read(samples), _read(data, with_audits)
    if not sheet.rows:
        return labelled
    names = [
        name or path.rpartition("/")[0]
        for path, name in labelled.table[["path", "sample"]].to_numpy()
    ]
    waters = [Located(name, Path(), "") for name in dict.fromkeys(names)]
    facts = sheet.matched_to([water.name for water in waters]).facts(waters)
    sizes = zip(names, labelled.microns_per_pixel, strict=True)
    return replace(
        labelled, microns_per_pixel=[facts[n].microns_per_pixel or own for n, own in sizes]
    )


def _read(data: Data, with_audits: bool) -> LabelledSet:
    if isinstance(data, pd.DataFrame):
        return _from_sheet("the table", frame_as_sheet(data, _HEADINGS), Path())
    path = Path(data)
    if not path.exists():
        raise SestonError(f"{path} does not exist.")
    if is_run(path):
        return from_run(path, with_audits=with_audits)
    if (path / LISTING).exists() and (path / MANIFEST).exists():
        path /= LISTING
    if path.suffix.lower() in SUFFIXES and path.is_file():
        raise SestonError(f"{path} is one image. Give a folder per class, or a table of labels.")
    folders = list(walk(path)) if path.is_dir() else [Folder(path.parent, ".", [path.name], False)]
    samples = [s for s in samples_in(folders) if not isinstance(s, FolderSample)]
    if not path.is_dir():
        if samples:
            return _from_instruments(path, samples)
        return _from_sheet(str(path), read_sheet(path, _HEADINGS), path.parent)
    # Raw bins or a stray zip may lie beside class folders, which then hold the labels.
    has_images = any(
        not f.is_claimed and f.relative != "." and image_files(f.files) for f in folders
    )
    if samples and not (has_images and next(_validated(samples), None) is None):
        return _from_instruments(path, samples, has_images)
    return _from_folders(path, folders)


def _validated(samples: list[Sample]) -> Iterator[tuple[Sample, Object, str]]:
    for sample in samples:
        for item in sample.objects() if sample.is_countable else ():
            if item.validation:
                yield sample, item, item.validation.label


def _from_instruments(root: Path, samples: list[Sample], has_images: bool = False) -> LabelledSet:
    samples, notes = without_repeats(samples)
    failures = [f"{sample.name}: {sample.failure}" for sample in samples if sample.failure]
    found = list(_validated(samples))
    if not found:
        raise SestonError(
            f"{root} has no validated labels. {failures[0]}"
            if failures
            else f"{root} has no validated labels. They come from an IFCB's .mat files, "
            "EcoTaxa's validated rows or a FlowCam's .cla file."
        )
    notes += [f"Left out: {failure}" for failure in failures]
    notes += ["Only the instruments' labels are used, and no folders of images."] * has_images
    splits = {s.name: SPLIT_NAMES.get(s.source.partition("/")[0].lower(), "") for s, *_ in found}
    has_splits = all(splits.values()) and "train" in splits.values()
    rows = [
        (f"{s.name}/{item.name}", label, s.name, splits[s.name] * has_splits)
        for s, item, label in found
    ]
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object)
    notes += _merge_spellings(table)
    return LabelledSet(
        str(root),
        table,
        [item.read for _, item, _ in found],
        [str(sample.origin) for sample in samples],
        [sample.facts.microns_per_pixel or np.nan for sample, *_ in found],
        notes,
        [item.name for _, item, _ in found],
        samples,
    )


def _from_folders(root: Path, folders: list[Folder]) -> LabelledSet:
    subfolders = [p for p in root.iterdir() if p.is_dir() and not is_clutter(p.name)]
    has_splits = any(SPLIT_NAMES.get(p.name.lower()) == "train" for p in subfolders)
    rows, readers, files, loose = [], [], [], []
    for folder in folders:
        parts = list(Path(as_text(folder.relative)).parts)
        split = SPLIT_NAMES.get(parts.pop(0).lower()) if has_splits and parts else ""
        if not parts or split is None:
            loose += [Path(folder.relative, name) for name in image_files(folder.files)]
            continue
        label = clean_text(original_text(parts[0]))
        for item in (item for sample in FolderSample.find([folder]) for item in sample.objects()):
            rows.append(
                (f"{as_text(folder.relative)}/{item.name}", label, bin_of_picture(item.name), split)
            )
            readers.append(item.read)
            files.append(str(item.file))
    if not rows:
        raise SestonError(
            f"{root} has no class folders with images. Put each class's images in a folder of "
            "its own, or give a table with `path` and `label` columns."
        )
    notes = [f"Left out, since they are in no class folder: {some(loose)}."] if loose else []
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object)
    notes += _merge_spellings(table)
    return LabelledSet(str(root), table, readers, files, [np.nan] * len(table), notes)


def _from_sheet(name: str, sheet: pd.DataFrame, folder: Path) -> LabelledSet:
    if len(pathless := sheet.index[sheet["path"] == ""]):
        raise SestonError(f"{name}, row {pathless[0]}, has no path. Fill it in or remove the row.")
    unlabelled = sheet.index[sheet["label"] == ""]
    notes = [f"Left out, since they have no label: rows {some(unlabelled)}."] * bool(
        len(unlabelled)
    )
    table = sheet.drop(unlabelled)
    if table.empty:
        raise SestonError(f"{name} has no labelled rows.")
    table["path"] = [path.replace("\\", "/") for path in table["path"]]
    table["sample"] = table.get("sample", table.get("group", table["path"].map(bin_of_picture)))
    table["split"] = _given_splits(name, table)
    notes += _merge_spellings(table)
    files = [os.fspath(folder / path) for path in table["path"]]
    if not any(map(os.path.isfile, files)):
        raise SestonError(
            f"None of the images in {name} exists, such as {files[0]}. "
            "Paths must be absolute, or start from the table's own folder."
        )
    readers: list[Reader] = [partial(read_picture, file) for file in files]
    return LabelledSet(
        name, table.reset_index(drop=True), readers, files, _pixel_sizes(name, table), notes
    )


def _given_splits(name: str, table: pd.DataFrame) -> list[str]:
    if "split" not in table or not table["split"].any():
        return [""] * len(table)
    for row, given in table["split"].items():
        if given.lower() not in SPLIT_NAMES:
            raise SestonError(f"{name}, row {row}: the split '{given}' is not train, val or test.")
    return [SPLIT_NAMES[given.lower()] for given in table["split"]]


def _pixel_sizes(name: str, table: pd.DataFrame) -> list[float]:
    if "microns_per_pixel" not in table:
        return [np.nan] * len(table)
    typed = table["microns_per_pixel"]
    sizes = pd.to_numeric(typed.str.replace(",", "."), errors="coerce")
    if len(wrong := typed[(typed != "") & ~sizes.between(0, np.inf, inclusive="neither")]):
        raise SestonError(
            f"{name}, row {wrong.index[0]}: microns_per_pixel is '{wrong.iloc[0]}', "
            "which is not a positive number."
        )
    return sizes.tolist()


def _merge_spellings(table: pd.DataFrame) -> list[str]:
    """Labels that differ only in letter case are one class, under the commonest spelling."""
    spelling: dict[str, str] = {}
    for label, _ in Counter(table["label"]).most_common():
        spelling.setdefault(label.casefold(), label)
    merged = sorted(set(table["label"]) - set(spelling.values()))
    table["label"] = [spelling[label.casefold()] for label in table["label"]]
    return [f"'{label}' is read as '{spelling[label.casefold()]}'." for label in merged]
