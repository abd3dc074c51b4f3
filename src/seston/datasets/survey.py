"""One look at every picture of a set: its hash, its copies and how sharp it is."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Self

import cv2
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.common.parallel import ordered_map
from seston.common.progress import progress
from seston.datasets.copies import THUMBNAIL_SIDE, Indices, copy_sets, thumbnail
from seston.sources.pictures import Pixels, Reader, UnreadablePicture, picture_hash

_BADLY_BLURRED = 0.2
"""As a share of the sharpness that is usual in the class."""

_LEAST_FOR_A_MEDIAN = 10

_Look = tuple[int, tuple[int, ...], Pixels, float]


@dataclass(frozen=True)
class Survey:
    """Each array has a row for every picture. An unreadable one is a copy of nothing."""

    hashes: NDArray[np.uint64]
    copies: Indices
    sharpness: NDArray[np.float64]
    unreadable: dict[int, str]

    @classmethod
    def of(cls, readers: Sequence[Reader]) -> Self:
        looks: list[_Look] = []
        unreadable: dict[int, str] = {}
        with progress("Reading images", len(readers)) as advance:
            for batch in ordered_map(lambda batch: list(map(_look, batch)), batched(readers, 32)):
                advance(len(batch))
                for look in batch:
                    if isinstance(look, str):
                        unreadable[row := len(looks)] = look
                        look = row, (0, row), np.zeros((THUMBNAIL_SIDE,) * 2, np.uint8), np.nan
                    looks.append(look)
        values, shapes, thumbnails, sharpness = zip(*looks, strict=True)
        hashes = np.array(values, np.uint64)
        copies = copy_sets(hashes, np.array(shapes, np.int32), np.stack(thumbnails))
        return cls(hashes, copies, np.array(sharpness), unreadable)

    def blurred(self, kinds: Sequence[object]) -> NDArray[np.bool_]:
        """Against others of its kind, since some organisms and instruments are always soft."""
        by_kind = pd.Series(self.sharpness).groupby(pd.factorize(pd.Series(kinds))[0])
        usual = by_kind.transform("median")
        usual = usual.where(by_kind.transform("size") >= _LEAST_FOR_A_MEDIAN, usual.median())
        return (self.sharpness < _BADLY_BLURRED * usual).to_numpy()


def sharpness(pixels: Pixels) -> float:
    """Fine detail against coarse, so that neither contrast nor size matters. A blur tends to 0."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, coarse = (
        cv2.norm(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), spread), -1), cv2.NORM_L2SQR)
        for spread in (0.8, 2.5)
    )
    return fine / coarse - 1 if coarse else np.nan


def _look(read: Reader) -> _Look | str:
    try:
        pixels = read()
    except UnreadablePicture as error:
        return str(error)
    return picture_hash(pixels), pixels.shape[:2], thumbnail(pixels), sharpness(pixels)
