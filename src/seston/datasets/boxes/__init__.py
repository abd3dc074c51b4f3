"""Labelled sets with boxes, recognised by what their folder holds."""

import os
from pathlib import Path

from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.boxes.coco import read_coco
from seston.datasets.boxes.csiro import is_csiro_table, read_csiro
from seston.datasets.boxes.reviewed import read_reviewed
from seston.datasets.boxes.tree import Tree
from seston.datasets.boxes.voc import read_voc
from seston.datasets.boxes.yolo import read_yolo
from seston.datasets.labelled import Data
from seston.runs.run import is_run

_READERS = (read_coco, read_csiro, read_voc, read_yolo)


def read_boxed(data: Data | None) -> BoxedSet | None:
    """None if the data has no boxes. It is a folder, or the YAML, JSON or CSV file inside one."""
    if not isinstance(data, str | os.PathLike) or not (path := Path(data)).exists():
        return None
    if is_run(path):
        return read_reviewed(path)
    if path.is_dir():
        tree = Tree(path)
    elif path.suffix.lower() in (".yaml", ".yml"):
        tree = Tree(path.parent)
    elif path.suffix.lower() == ".json" or is_csiro_table(path):
        is_apart = path.absolute().parent.name.lower() == "annotations"
        tree = Tree(path.absolute().parents[is_apart], only=path)
    else:
        return None
    return next(filter(None, (read(tree) for read in _READERS)), None)
