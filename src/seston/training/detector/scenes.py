"""A set with boxes, decoded once at the size that the detector will see."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.common.parallel import ordered_map
from seston.common.progress import progress
from seston.datasets.boxes.boxed import BoxedSet, Boxes
from seston.datasets.copies import Indices, copy_sets, thumbnail
from seston.inference.preprocess import resize
from seston.sources.pictures import Pixels, UnreadablePicture, picture_hash, read_picture


@dataclass(frozen=True)
class Scenes:
    pictures: list[Pixels]
    boxes: list[Boxes]
    """In the resized pictures' pixels."""
    hashes: NDArray[np.uint64]
    copies: Indices
    usual_side: int
    """The median long side before resizing."""


@contextmanager
def load_scenes(boxed: BoxedSet, long_side: int, scratch: Path) -> Iterator[Scenes]:
    """The pictures are mapped from a file in `scratch`, so they need not fit in memory."""

    def prepare(file: str) -> tuple[Pixels, Pixels, tuple[int, ...], int]:
        try:
            pixels = read_picture(file)
        except UnreadablePicture as error:
            raise SestonError(f"{file} cannot be read: {error}. Mend or remove it.") from error
        shape = pixels.shape[:2]
        height, width = (max(1, round(side * long_side / max(shape))) for side in shape)
        return resize(pixels, width, height), thumbnail(pixels), shape, picture_hash(pixels)

    with tempfile.TemporaryFile(dir=scratch) as cache:
        facts = []
        with progress("Reading images", len(boxed)) as advance:
            for resized, *rest in ordered_map(prepare, boxed.files):
                cache.write(resized.tobytes())
                facts.append((resized.shape, *rest))
                advance(1)
        cache.flush()
        shapes, thumbnails, originals, values = zip(*facts, strict=True)
        ends = np.cumsum(np.prod(shapes, axis=1))[:-1]
        flat = np.split(np.asarray(np.memmap(cache, np.uint8, "r")), ends)
        hashes = np.array(values, np.uint64)
        yield Scenes(
            list(map(np.reshape, flat, shapes, strict=True)),
            [
                b * np.array([1, w, h, w, h], np.float32)
                for b, (h, w, _) in zip(boxed.boxes, shapes, strict=True)
            ],
            hashes,
            copy_sets(hashes, np.array(originals, np.int32), np.stack(thumbnails)),
            int(np.median(np.max(originals, axis=1))),
        )
