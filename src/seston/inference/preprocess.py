"""From a picture to a network's input. Training and inference both come through here."""

from typing import Literal

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel

from seston.sources.pictures import Pixels

type Fit = Literal["pad", "stretch"]

# We run a thread per core ourselves; OpenCV's own pool would only fight with them.
cv2.setNumThreads(0)


class Preprocessing(BaseModel, frozen=True):
    input_size: int
    fit: Fit = "pad"
    size_unit: Literal["px", "um"] = "px"
    microns_per_pixel: float | None = None
    """The training pictures' typical pixel size, where it was known."""

    def square(self, pixels: Pixels) -> Pixels:
        """Fit the whole picture into the input square. Nothing is cropped."""
        side = self.input_size
        top, left, height, width = self._place(*pixels.shape[:2])
        resized = resize(pixels, width, height)
        if height == width:
            return resized
        margins = top, side - height - top, left, side - width - left
        return cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT, value=_border(pixels))

    def unsquare(self, heat: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
        """Take a map of the input square, at any resolution, back to the picture of that shape."""
        top, left, height, width = self._place(*shape)
        square = cv2.resize(heat, (self.input_size, self.input_size))
        return cv2.resize(square[top : top + height, left : left + width], shape[::-1])

    def sizes(self, shapes: ArrayLike, microns_per_pixel: ArrayLike) -> NDArray[np.float32]:
        """The logarithms of each picture's long and short side, in the model's unit.

        A pixel size of NaN is unknown, and is taken to be that of the training pictures.
        """
        sides = -np.sort(-np.asarray(shapes, np.float32).reshape(-1, 2), axis=1)
        if self.size_unit == "um":
            known = np.asarray(microns_per_pixel, np.float32).reshape(-1, 1)
            sides *= np.nan_to_num(known, nan=self.microns_per_pixel or 1)
        return np.log(sides)

    def _place(self, height: int, width: int) -> tuple[int, int, int, int]:
        """The top, left, height and width of a picture within the square."""
        side = self.input_size
        if self.fit == "stretch":
            return 0, 0, side, side
        scale = side / max(height, width)
        height, width = max(1, round(height * scale)), max(1, round(width * scale))
        return (side - height) // 2, (side - width) // 2, height, width


def resize(pixels: Pixels, width: int, height: int) -> Pixels:
    # Area averaging is slow at odd ratios. Halving is quick, and leaves bilinear little to alias.
    while pixels.shape[0] >= 2 * height and pixels.shape[1] >= 2 * width:
        halved = (pixels.shape[1] + 1) // 2, (pixels.shape[0] + 1) // 2
        pixels = cv2.resize(pixels, halved, interpolation=cv2.INTER_LINEAR)
    is_lopsided = pixels.shape[0] >= 2 * height or pixels.shape[1] >= 2 * width
    method = cv2.INTER_AREA if is_lopsided else cv2.INTER_LINEAR
    return cv2.resize(pixels, (width, height), interpolation=method)


def _border(pixels: Pixels) -> list[int]:
    """The median colour of the picture's edge, which is its background."""
    edge = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    edge.sort(axis=0, kind="stable")
    return edge[len(edge) // 2].tolist()
