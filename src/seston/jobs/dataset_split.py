"""Write a labelled set's splits or folds."""

import json
import os
import shutil
from functools import partial
from pathlib import Path

import pandas as pd

from seston.common.errors import SestonError
from seston.common.files import PathLike, write_text
from seston.common.outputs import OutputFolder
from seston.common.tables import check_table_target, is_table_path, write_frame
from seston.datasets.boxes import read_boxed
from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.labelled import LISTING, read_labelled
from seston.datasets.splits import group_names, stratified_folds, stratified_parts
from seston.datasets.survey import Survey
from seston.detection.boxes import centres_and_sides
from seston.sources.pictures import read_picture


def split(
    data: PathLike,
    output: PathLike,
    *,
    folds: int | None = None,
    group_by: str | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Split 75/10/15, or into `folds`, with groups and copies whole and classes in proportion.

    `output` is a table that `train` reads, or a folder for one. Images with boxes are copied
    there in YOLO's layout. A model's unreviewed labels are never put in a test.
    """
    source, target = read_boxed(data) or read_labelled(data), Path(output)
    if not isinstance(source, BoxedSet) and source.objects:
        raise SestonError(
            f"The pictures in {data} are not files. Use `seston dataset merge` first."
        )
    folder = None if is_table_path(target) else OutputFolder(target, "split", overwrite)
    if folder:
        folder.check([LISTING])
    else:
        check_table_target(
            target, ["path", "label", "sample", "fold" if folds else "split"], overwrite
        )
    survey = Survey.of([partial(read_picture, file) for file in source.files])
    groups = group_names(source.table, group_by)
    parts = (
        stratified_folds(source.table, survey.copies, groups, folds)
        if folds
        else stratified_parts(source.table, survey.copies, groups)
    )
    start = (target if folder else target.parent).resolve()
    paths = [Path(os.path.relpath(Path(file).resolve(), start)).as_posix() for file in source.files]
    table = pd.DataFrame(
        {
            "path": paths,
            "label": source.table["label"],
            "sample": groups,
            "fold" if folds else "split": parts,
        }
    )
    table = table.join(
        source.table.drop(columns=["path", "label", "sample", "split", "fold"], errors="ignore")
    )
    table = table[parts != ""].drop(list(survey.unreadable), errors="ignore")
    if not folder:
        write_frame(target, table)
        return table
    with folder.staging() as staged:
        if isinstance(source, BoxedSet) and not folds:
            _write_yolo(staged, source, table["split"])
        else:
            write_frame(staged / LISTING, table)
    return table


def _write_yolo(folder: Path, boxed: BoxedSet, parts: pd.Series) -> None:
    for row, part in parts.items():
        name = boxed.table["path"][row].replace("/", "_")
        (images := folder / "images" / part).mkdir(parents=True, exist_ok=True)
        shutil.copyfile(boxed.files[row], images / name)
        classes, (centres, sides) = (
            boxed.boxes[row][:, 0],
            centres_and_sides(boxed.boxes[row][:, 1:]),
        )
        lines = map(
            "{:.0f} {:.6f} {:.6f} {:.6f} {:.6f}\n".format,
            classes,
            *centres.T,
            *sides.T,
            strict=True,
        )
        write_text(folder / "labels" / part / Path(name).with_suffix(".txt"), "".join(lines))
    places = "".join(f"{part}: images/{part}\n" for part in parts.unique())
    write_text(
        folder / "data.yaml", f"{places}names: {json.dumps(boxed.classes, ensure_ascii=False)}\n"
    )
