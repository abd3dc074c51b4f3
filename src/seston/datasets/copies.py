"""Find copies of one picture, even when flipped, turned by quarters or saved again."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from seston.sources.pictures import Pixels, picture_hash

THUMBNAIL_SIDE = 32

_CANDIDATES = 12
_MAX_GREY_LEVELS_APART = 3.0
_MAX_SHARE_OF_CONTRAST = 0.15

type Indices = NDArray[np.intp]


def thumbnail(pixels: Pixels) -> Pixels:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    # Area averaging treats all orientations alike only when it shrinks both sides.
    for axis, length in enumerate(grey.shape):
        if length < THUMBNAIL_SIDE:
            grey = grey.repeat(-(-THUMBNAIL_SIDE // length), axis)
    small = cv2.resize(grey, (THUMBNAIL_SIDE, THUMBNAIL_SIDE), interpolation=cv2.INTER_AREA)
    return cv2.GaussianBlur(small, (3, 3), 0.5)  # Compression changes the finest grain.


def orientations(images: NDArray[Any], axes: tuple[int, int] = (0, 1)) -> Iterator[NDArray[Any]]:
    for side_up in (images, images.swapaxes(*axes)):
        for turns in range(4):
            yield np.rot90(side_up, turns, axes)


def turned_hashes(pixels: Pixels) -> Iterator[int]:
    """The picture's hash, then those of its seven flips and quarter turns."""
    for side_up in (pixels, cv2.transpose(pixels)):
        yield picture_hash(side_up)
        yield from (picture_hash(cv2.flip(side_up, axes)) for axes in (0, 1, -1))


def copy_sets(hashes: NDArray[np.uint64], shapes: NDArray[np.int32], thumbnails: Pixels) -> Indices:
    """A number for each picture, shared by its copies."""
    _, distinct, sameness = np.unique(hashes, return_index=True, return_inverse=True)
    first, second = _candidate_pairs(shapes[distinct], thumbnails[distinct])
    alike = np.zeros(len(first), bool)
    for at in range(0, len(first), 4096):
        pairs = slice(at, at + 4096)
        alike[pairs] = _alike(
            thumbnails[distinct[first[pairs]]], thumbnails[distinct[second[pairs]]]
        )
    return linked_sets(len(distinct), first[alike], second[alike])[sameness]


def linked_sets(count: int, first: ArrayLike, second: ArrayLike) -> Indices:
    """Number the sets that arise when each of `first` is tied to its partner in `second`."""
    links = coo_array((np.ones(np.size(first), bool), (first, second)), shape=(count, count))
    return connected_components(links, directed=False)[1].astype(np.intp)


def _candidate_pairs(shapes: NDArray[np.int32], thumbnails: Pixels) -> tuple[Indices, Indices]:
    """Neighbours of equal size, by a signature that no flip or quarter turn changes."""
    block = THUMBNAIL_SIDE // 8
    coarse = thumbnails.reshape(-1, 8, block, 8, block).mean(axis=(2, 4), dtype=np.float32)
    rows, columns = np.triu_indices(4)
    turned = np.stack([view[:, rows, columns] for view in orientations(coarse, (1, 2))])
    signatures = np.hstack([np.sort(shapes) * 100.0, turned.max(axis=0), turned.min(axis=0)])
    reach = _MAX_GREY_LEVELS_APART * np.sqrt(2 * len(rows))
    _, found = KDTree(signatures).query(signatures, _CANDIDATES + 1, distance_upper_bound=reach)
    first, rank = np.nonzero((found < len(found)) & (found != np.arange(len(found))[:, None]))
    return first, found[first, rank]


def _alike(first: Pixels, second: Pixels) -> NDArray[np.bool_]:
    values = first.astype(np.float32)
    errors = [np.square(values - view).mean(axis=(1, 2)) for view in orientations(second, (1, 2))]
    tolerance = np.minimum(_MAX_GREY_LEVELS_APART, _MAX_SHARE_OF_CONTRAST * values.std(axis=(1, 2)))
    return np.sqrt(np.min(errors, axis=0)) < tolerance
