"""Whether the camera moves, and by how much."""

from typing import Any

import cv2
import numpy as np

from seston.sources.pictures import Pixels

_SIDE = 160
_LEAST_RESPONSE = 0.15

_GRID = 12
_LANDMARK_CONTRAST = 15
_LEAST_LANDMARKS = 15
_LOOKS_PER_SURVEY = 8


def thumbnail(grey: Pixels) -> Pixels:
    factor = max(1, max(grey.shape) // _SIDE)
    height, width = (max(1, side // factor) for side in grey.shape)
    # Whole factors take OpenCV's fast path.
    return cv2.resize(
        grey[: height * factor, : width * factor], (width, height), interpolation=cv2.INTER_AREA
    )


class Shifts:
    """How far the whole scene has slid since the last frame."""

    def __init__(self) -> None:
        self._last: Any = None

    def next(self, grey: Pixels) -> Any:
        last, self._last = self._last, thumbnail(grey).astype(np.float32)
        if last is None or last.shape != self._last.shape or min(last.shape) < 8:
            return None
        window = cv2.createHanningWindow(last.shape[::-1], cv2.CV_32F)
        shift, response = cv2.phaseCorrelate(*((a - a.mean()) * window for a in (last, self._last)))
        return np.multiply(shift, len(grey) / len(last)) if response > _LEAST_RESPONSE else None


class Landmarks:
    """Specks of a plain background, at most one in each cell of a grid.

    When a microscope's stage moves, few pixels change, but nearly all the specks leave at once.
    """

    def __init__(self) -> None:
        self._looks = 0
        self._places: tuple[Any, ...] = ()

    def have_gone(self, background: Pixels, changed: Pixels) -> bool:
        has_gone = (
            bool(self._places)
            and len(self._places[0]) >= _LEAST_LANDMARKS
            and np.mean(changed[self._places] > 0) > 0.7
        )
        if self._looks % _LOOKS_PER_SURVEY == 0 and min(background.shape) >= _GRID:
            self._survey(background, changed)
        self._looks += 1
        return bool(has_gone)

    def _survey(self, background: Pixels, changed: Pixels) -> None:
        contrast = cv2.absdiff(background, cv2.blur(background, (15, 15)))
        contrast[changed > 0] = 0
        height, width = (side // _GRID for side in contrast.shape)
        cells = contrast[: _GRID * height, : _GRID * width].reshape(_GRID, height, _GRID, width)
        cells = cells.swapaxes(1, 2).reshape(_GRID, _GRID, -1)
        row, column = np.nonzero(cells.max(axis=2) >= _LANDMARK_CONTRAST)
        y, x = np.divmod(cells.argmax(axis=2)[row, column], width)
        self._places = row * height + y, column * width + x


def scene_has_moved(earlier: Pixels, later: Pixels) -> bool:
    """Whether most of the picture is explained far better by motion than by standing still.

    Animals crossing a fixed background, however many, leave most pixels as they were.
    """
    first, second = (cv2.GaussianBlur(thumbnail(grey), (5, 5), 1) for grey in (earlier, later))
    if first.shape != second.shape or min(first.shape) < 32:
        return False
    second = cv2.convertScaleAbs(second, alpha=(first.mean() + 1) / (second.mean() + 1))
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(first, second, None)
    grid = np.dstack(np.meshgrid(*map(np.arange, first.shape[::-1]))).astype(np.float32)
    moved_back = cv2.remap(
        second, grid + flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )
    still, moved = (
        cv2.blur(cv2.absdiff(first, b).astype(np.float32), (3, 3)) for b in (second, moved_back)
    )
    return bool(np.mean(still > 2 * moved + 0.5) > 0.5)
