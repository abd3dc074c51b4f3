"""A folder of pictures: unrelated stills, or the frames of a time-lapse."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from seston.common.errors import SestonError
from seston.sources.folders import as_text
from seston.sources.footage.base import Footage, Frame
from seston.sources.pictures import UnreadablePicture, read_picture


@dataclass
class Stills(Footage):
    fps: float | None = None

    def frames(self) -> Iterator[Frame]:
        self.lost = []
        for number, (file, time) in enumerate(zip(self.files, self._times(), strict=True)):
            try:
                pixels = read_picture(file)
            except UnreadablePicture as error:
                self.lost.append(f"{as_text(file.name)}: {error}")
            else:
                yield Frame(number, time, partial(np.asarray, pixels), file=as_text(file.name))
        if len(self.lost) == len(self.files):
            raise SestonError(f"No picture can be read, such as {self.lost[0]}.")

    def stamp(self) -> str:
        return f"{super().stamp()} {self.kind} {self.fps}"

    def _times(self) -> list[float]:
        """By the user's rate, or else by the camera's clock if it tells frames apart."""
        if self.fps:
            return [number / self.fps for number in range(len(self.files))]
        with suppress(OSError, KeyError, ValueError, Image.DecompressionBombError):
            taken = list(map(_taken, self.files)) if self.kind == "sequence" else []
            if taken and all(earlier < later for earlier, later in pairwise(taken)):
                return [(time - taken[0]).total_seconds() for time in taken]
        return [math.nan] * len(self.files)


def _taken(file: Path) -> datetime:
    with Image.open(file) as image:
        tags = image.getexif().get_ifd(ExifTags.IFD.Exif)
    fraction = str(tags.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 ")[:6] or "0"
    time = f"{tags[ExifTags.Base.DateTimeOriginal]}.{fraction}"
    return datetime.strptime(time, "%Y:%m:%d %H:%M:%S.%f")
