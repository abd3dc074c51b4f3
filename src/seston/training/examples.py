"""A labelled set, decoded once and kept at the network's input size."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.common.parallel import ordered_map
from seston.common.progress import progress
from seston.datasets.copies import THUMBNAIL_SIDE, Indices, copy_sets, thumbnail
from seston.datasets.labelled_set import LabelledSet
from seston.inference.preprocess import Fit, Preprocessing
from seston.sources.pictures import Pixels, UnreadablePicture, picture_hash


@dataclass(frozen=True)
class Examples:
    """Every array has a row for each row of `table`, which holds the readable images."""

    table: pd.DataFrame
    rows: list[int]
    """Where each stood in the labelled set."""
    squares: Pixels
    sizes: NDArray[np.float32]
    hashes: NDArray[np.uint64]
    copies: Indices
    preprocessing: Preprocessing
    unreadable: list[str]


@contextmanager
def load_examples(
    labelled: LabelledSet, preprocessing: Preprocessing, scratch: Path
) -> Iterator[Examples]:
    """The pictures are mapped from a file in `scratch`, so they need not fit in memory."""
    side = preprocessing.input_size
    thumbnails = np.empty((len(labelled), THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.uint8)
    rows: list[int] = []
    shapes, hashes, unreadable = [], [], []

    def prepare(row: int) -> tuple[Pixels, Pixels, tuple[int, ...], int] | str:
        try:
            pixels = labelled.readers[row]()
        except UnreadablePicture as error:
            return f"{labelled.table['path'][row]}: {error}"
        return (
            preprocessing.square(pixels),
            thumbnail(pixels),
            pixels.shape[:2],
            picture_hash(pixels),
        )

    with tempfile.TemporaryFile(dir=scratch) as cache:
        batches = ordered_map(lambda b: list(map(prepare, b)), batched(range(len(labelled)), 32))
        with progress("Reading images", len(labelled)) as advance:
            for row, result in enumerate(result for batch in batches for result in batch):
                advance(1)
                if isinstance(result, str):
                    unreadable.append(result)
                    continue
                square, thumbnails[len(rows)], shape, value = result
                cache.write(square.data)
                rows.append(row)
                shapes.append(shape)
                hashes.append(value)
        if not rows:
            raise SestonError(f"No image in {labelled.name} can be read, such as {unreadable[0]}.")
        cache.flush()
        hashed = np.array(hashes, np.uint64)
        yield Examples(
            table=labelled.table.iloc[rows].reset_index(drop=True),
            rows=rows,
            squares=np.asarray(np.memmap(cache, np.uint8, "r", shape=(len(rows), side, side, 3))),
            sizes=preprocessing.sizes(shapes, np.array(labelled.microns_per_pixel)[rows]),
            hashes=hashed,
            copies=copy_sets(hashed, np.array(shapes, np.int32), thumbnails[: len(rows)]),
            preprocessing=preprocessing,
            unreadable=unreadable,
        )


def preprocessing_for(labelled: LabelledSet, side: int, fit: Fit) -> Preprocessing:
    """Sizes are in microns only when every picture's pixel size is known."""
    typical = float(np.median(labelled.microns_per_pixel))
    if np.isnan(typical):
        return Preprocessing(input_size=side, fit=fit)
    return Preprocessing(input_size=side, fit=fit, size_unit="um", microns_per_pixel=typical)
