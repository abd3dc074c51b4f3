"""Where each object lies in a bin's `.roi` file, and its pixels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from seston.common.errors import SestonError
from seston.sources.ifcb.adc import Adc
from seston.sources.pictures import Pixels, UnreadablePicture

_LEAST_OVERLAP = 2
_LONGEST_SIDE = 8192
_SPARE_BYTES = 2


class Box(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    offset: int


class Layout:
    def __init__(self, adc: Adc, size: int) -> None:
        """`size` is that of the `.roi` file."""
        self.size = size
        boxes = np.stack([adc.x, adc.y, adc.width, adc.height, adc.offset], axis=1)
        is_blank = (adc.width == 0) | (adc.height == 0)
        is_sound = (np.abs(boxes[:, :4]) <= _LONGEST_SIDE).all(axis=1)
        is_sound &= (boxes[:, 2:] >= [1, 1, 0]).all(axis=1) & (adc.offset < 2**53)
        self._is_sound = is_sound & ~is_blank
        self._boxes = np.where(self._is_sound[:, None], boxes, 0).astype(np.int64)
        self._areas = self._boxes[:, 2] * self._boxes[:, 3]
        self._ends = self._boxes[:, 4] + self._areas
        self._unlisted = size - self._ends.max(initial=0)
        is_damaged = ~is_sound & ~is_blank
        # A cut-off last line lost an object only if there are pixels that no line describes.
        has_lost_one = self._unlisted > _SPARE_BYTES
        self._is_object = np.append(self._is_sound | is_damaged, has_lost_one)
        if is_damaged[-1:].any():
            self._is_object[-2:] = has_lost_one, False
        self._seconds = self._second_halves(adc) if adc.is_old else set()

    def __len__(self) -> int:
        return int(self._is_object.sum()) - len(self._seconds)

    @property
    def fits_file(self) -> bool:
        return bool(0 <= self._unlisted <= _SPARE_BYTES)

    def check(self, name: str) -> tuple[str, ...]:
        """Refuse a table that describes too little of the file, and note other damage."""
        if self._unlisted > max(_SPARE_BYTES, 2 * int(self._areas.max(initial=0))):
            raise SestonError(
                f"Its .adc table is cut off: {self._unlisted:,} bytes of {name} are not in it."
            )
        beyond = np.count_nonzero(self._ends > self.size)
        return (f"{name} is cut off, and lacks {beyond:,} images.",) if beyond else ()

    def objects(self) -> Iterator[tuple[int, list[Box]]]:
        """Each object's line number and boxes: none if its line is damaged, two if stitched."""
        boxes, is_sound = self._boxes.tolist(), [*self._is_sound.tolist(), False]
        for row in np.flatnonzero(self._is_object).tolist():
            if row not in self._seconds:
                end = row + is_sound[row] + (row + 1 in self._seconds)
                yield row + 1, [Box(*box) for box in boxes[row:end]]

    def _second_halves(self, adc: Adc) -> set[int]:
        """The old instruments saved an organism as two overlapping images of one frame."""
        starts, ends = self._boxes[:, :2], self._boxes[:, :2] + self._boxes[:, 2:4]
        overlaps = np.minimum(ends[1:], ends[:-1]) - np.maximum(starts[1:], starts[:-1])
        follows = (adc.trigger[1:] == adc.trigger[:-1]) & (overlaps > _LEAST_OVERLAP).all(axis=1)
        seconds: set[int] = set()
        for row in (np.flatnonzero(follows) + 1).tolist():
            if row - 1 not in seconds:
                seconds.add(row)
        return seconds


def read_object(path: str, size: int, boxes: Sequence[Box]) -> Pixels:
    if not boxes:
        raise UnreadablePicture("its line in the .adc table is cut off or damaged")
    pieces = [_read_box(path, size, box) for box in boxes]
    return cv2.cvtColor(_stitch(boxes, pieces) if boxes[1:] else pieces[0], cv2.COLOR_GRAY2RGB)


def _read_box(path: str, size: int, box: Box) -> Pixels:
    area, content = box.width * box.height, b""
    if box.offset + area <= size:
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 (a Path per picture is slow)
                file.seek(box.offset)
                content = file.read(area)
        except OSError as error:
            raise UnreadablePicture(f"its .roi file cannot be read ({error.strerror})") from error
    if len(content) < area:
        raise UnreadablePicture("it lies beyond the end of the .roi file")
    return np.frombuffer(content, np.uint8).reshape(box.height, box.width)


def _stitch(boxes: Sequence[Box], pieces: list[Pixels]) -> Pixels:
    """Paste both into their joint box, and fill the gaps with the mean of what borders them."""
    left, top = min(box.x for box in boxes), min(box.y for box in boxes)
    shape = max(b.y + b.height for b in boxes) - top, max(b.x + b.width for b in boxes) - left
    joined, gaps = np.zeros(shape, np.uint8), np.ones(shape, np.uint8)
    for box, piece in zip(boxes, pieces, strict=True):
        y, x = box.y - top, box.x - left
        joined[y : y + box.height, x : x + box.width] = piece
        gaps[y : y + box.height, x : x + box.width] = 0
    if gaps.any():
        around = cv2.dilate(gaps, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))) > gaps
        joined[gaps > 0] = round(joined[around].mean())
    return joined
