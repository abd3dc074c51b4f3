"""A set with boxes as a set of labelled objects."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd

from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.labelled_set import COLUMNS, LabelledSet
from seston.sources.pictures import Pixels, crop_window, read_picture


def cropped(boxed: BoxedSet, groups: list[str]) -> LabelledSet:
    """Each crop inherits its frame's group, and `frame` says which row of `boxed` that is."""
    read_frame = lru_cache(8)(read_picture)

    def read(row: int, box: int) -> Pixels:
        pixels = read_frame(boxed.files[row])
        corners = boxed.boxes[row][box, 1:] * (pixels.shape[1::-1] * 2)
        return pixels[crop_window(*corners)].copy()

    places = [(row, box) for row, boxes in enumerate(boxed.boxes) for box in range(len(boxes))]
    paths, splits = boxed.table["path"].tolist(), boxed.table["split"].tolist()
    rows = [
        (
            f"{paths[row]}_{box + 1}",
            boxed.classes[int(boxed.boxes[row][box, 0])],
            groups[row] or paths[row],
            splits[row],
        )
        for row, box in places
    ]
    table = pd.DataFrame(rows, columns=COLUMNS, dtype=object).assign(
        frame=[row for row, _ in places]
    )
    readers = [partial(read, *place) for place in places]
    return LabelledSet(
        boxed.name, table, list(readers), boxed.files, [np.nan] * len(rows), boxed.notes
    )
