"""Read a labelled set: class folders, given splits, or a table of paths and labels."""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import xxhash

from seston.common.errors import SestonError, some
from seston.common.files import PathLike
from seston.common.names import original_text
from seston.common.sheets import clean_text, frame_as_sheet, read_sheet
from seston.sources.folders import FolderSample, as_text, image_files, stamp_files
from seston.sources.pictures import SUFFIXES, Pixels, read_picture
from seston.sources.walk import is_clutter, walk

Data: TypeAlias = PathLike | pd.DataFrame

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


@dataclass(frozen=True)
class LabelledSet:
    name: str
    table: pd.DataFrame
    """Text columns `path`, `label`, `sample` and `split`, then any others that the user gave."""
    readers: list[Callable[[], Pixels]]
    files: list[str]
    microns_per_pixel: list[float]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.table)

    def stamp(self) -> str:
        """A cheap fingerprint that changes when a label, a column or a file does."""
        return xxhash.xxh3_64_hexdigest(self.table.to_csv().encode()) + stamp_files(self.files)


def read_labelled(data: Data) -> LabelledSet:
    if isinstance(data, pd.DataFrame):
        return _from_sheet("the table", frame_as_sheet(data, _HEADINGS), Path())
    path = Path(data)
    if not path.exists():
        raise SestonError(f"{path} does not exist.")
    if path.is_dir():
        return _from_folders(path)
    if path.suffix.lower() in SUFFIXES:
        raise SestonError(f"{path} is one image. Give a folder per class, or a table of labels.")
    return _from_sheet(str(path), read_sheet(path, _HEADINGS), path.parent)


def _from_folders(root: Path) -> LabelledSet:
    subfolders = [p for p in root.iterdir() if p.is_dir() and not is_clutter(p.name)]
    has_splits = any(SPLIT_NAMES.get(p.name.lower()) == "train" for p in subfolders)
    rows, readers, files, loose = [], [], [], []
    for folder in walk(root):
        parts = list(Path(as_text(folder.relative)).parts)
        split = SPLIT_NAMES.get(parts.pop(0).lower()) if has_splits and parts else ""
        if not parts or split is None:
            loose += [Path(folder.relative, name) for name in image_files(folder.files)]
            continue
        label = clean_text(original_text(parts[0]))
        for item in (item for sample in FolderSample.find(folder) for item in sample.objects()):
            rows.append((f"{as_text(folder.relative)}/{item.name}", label, "", split))
            readers.append(item.read)
            files.append(str(item.file))
    if not rows:
        raise SestonError(
            f"{root} has no class folders with images. Put each class's images in a folder of "
            "its own, or give a table with `path` and `label` columns."
        )
    notes = [f"Left out, since they are in no class folder: {some(loose)}."] if loose else []
    table = pd.DataFrame(rows, columns=["path", "label", "sample", "split"], dtype=object)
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
    table["sample"] = table.get("sample", table.get("group", ""))
    table["split"] = _given_splits(name, table)
    notes += _merge_spellings(table)
    files = [os.fspath(folder / path) for path in table["path"]]
    if not any(map(os.path.isfile, files)):
        raise SestonError(
            f"None of the images in {name} exists, such as {files[0]}. "
            "Paths must be absolute, or start from the table's own folder."
        )
    readers: list[Callable[[], Pixels]] = [partial(read_picture, file) for file in files]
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
