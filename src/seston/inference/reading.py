"""Read a batch of pictures, however they were given, and keep track of the unreadable ones."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seston.common.files import PathLike
from seston.inference.engine import Floats
from seston.sources import pictures
from seston.sources.pictures import Pixels, Reader, UnreadablePicture

type Picture = PathLike | NDArray[Any] | Image.Image
type Pictures = Picture | Iterable[Picture]


@dataclass(frozen=True)
class Scored:
    """The outcome for one batch. The arrays have a row for each readable picture."""

    probabilities: Floats
    features: Floats
    extras: Floats
    novelty: Floats
    """By features and by optics. NaN if the model cannot tell."""
    shapes: NDArray[np.int32]
    hashes: NDArray[np.uint64]
    unreadable: dict[int, str]
    """The reason, by position in the batch."""

    def readable[Item](self, batch: Sequence[Item]) -> list[Item]:
        return [item for position, item in enumerate(batch) if position not in self.unreadable]


def read_each[Item](
    readers: Sequence[Reader], prepare: Callable[[Pixels], Item]
) -> tuple[list[Item], Scored]:
    """The readable pictures, prepared, and an outcome that as yet has no scores."""
    prepared, shapes, hashes, unreadable = [], [], [], {}
    for position, read in enumerate(readers):
        try:
            pixels = read()
        except UnreadablePicture as error:
            unreadable[position] = str(error)
            continue
        prepared.append(prepare(pixels))
        shapes.append(pixels.shape[:2])
        hashes.append(pictures.picture_hash(pixels))
    nothing, sides = np.empty(0, np.float32), np.array(shapes, np.int32).reshape(-1, 2)
    novelty = np.full((len(shapes), 2), np.nan, np.float32)
    return prepared, Scored(
        nothing, nothing, nothing, novelty, sides, np.array(hashes, np.uint64), unreadable
    )


def each_picture(images: Pictures) -> Iterator[Picture]:
    if isinstance(images, np.ndarray):
        is_stack = images.ndim == 4 or (images.ndim == 3 and images.shape[2] > 4)
        yield from images if is_stack or images.dtype.kind in "OU" else [images]
    elif isinstance(images, str | os.PathLike | Image.Image):
        yield images
    else:
        yield from images


def pixels_of(image: Picture) -> Pixels:
    if isinstance(image, np.ndarray):
        return pictures.from_array(image)
    if not isinstance(image, Image.Image):
        return pictures.read_picture(os.fspath(image))
    try:
        return pictures.from_pillow(image)
    except OSError as error:
        raise UnreadablePicture(f"it is cut off or damaged ({error})") from error
