"""CSIRO's crown-of-thorns table: a row for each video frame, with a list of boxes in one cell."""

import json
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.sheets import read_sheet
from seston.datasets.boxes.boxed import Annotated, BoxedSet, assemble, bad_box
from seston.datasets.boxes.tree import Tree

LABEL = "starfish"

_COLUMNS = ("video_id", "sequence", "video_frame", "annotations")


def read_csiro(tree: Tree) -> BoxedSet | None:
    table = next(filter(is_csiro_table, tree.having(".csv")), None)
    if table is None:
        return None
    frames = {(file.parent.name, file.stem): file for file in tree.images()}
    rows, images = read_sheet(table, {column: [column] for column in _COLUMNS}), []
    for number, video, sequence, frame, cell in rows[list(_COLUMNS)].itertuples():
        place = f"{table}, row {number}"
        if not (file := frames.get((f"video_{video}", frame))):
            raise SestonError(f"{place}: there is no video_{video}/{frame}.jpg under {tree.root}.")
        images.append(image := Annotated(file, sample=sequence))
        try:
            listed = json.loads(cell.replace("'", '"') or "[]")
            boxes = [[float(box[key]) for key in ("x", "y", "width", "height")] for box in listed]
        except (ValueError, KeyError, TypeError) as error:
            raise bad_box(place, "should be listed with its x, y, width and height") from error
        for x, y, width, height in boxes:
            image.add(place, LABEL, [x, y, x + width, y + height])
    return assemble(tree.root, images, [])


def is_csiro_table(file: Path) -> bool:
    with file.open("rb") as opened:
        start = opened.read(2000).lower()
    return all(column.encode() in start for column in _COLUMNS)
