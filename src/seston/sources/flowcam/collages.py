"""Cut particles out of their collages, each of which is decoded once."""

from functools import cache, lru_cache, partial
from pathlib import Path
from threading import Lock

import numpy as np

from seston.sources.flowcam.particles import Particle
from seston.sources.pictures import Pixels, Reader, UnreadablePicture, read_picture

_KEPT = 16


class _Collage:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = Lock()
        self._content: Pixels | str | None = None

    def cut(self, particle: Particle) -> Pixels:
        with self._lock:
            if self._content is None:
                try:
                    self._content = read_picture(self._path)
                except UnreadablePicture as error:
                    self._content = f"its collage {self._path.name} is lost, since {error}"
        if isinstance(self._content, str):
            raise UnreadablePicture(self._content)
        *_, x, y, width, height = particle
        crop = self._content[y : y + height, x : x + width]
        if not crop.size or crop.shape[:2] != (height, width):
            raise UnreadablePicture(f"it lies outside its collage, {self._path.name}")
        return np.array(crop)


class Collages:
    """Safe across threads, and keeps only the collages that were used last."""

    def __init__(self, folder: Path) -> None:
        self._lock = Lock()
        self._open = lru_cache(_KEPT)(lambda name: _Collage(folder / name))
        self._exists = cache(lambda name: (folder / name).is_file())

    def readers(self, particle: Particle) -> tuple[Reader, Reader | None]:
        """For its picture, and for its mask if those were saved."""
        masks = "_bin.".join(particle.collage.rsplit(".", 1))
        read_mask = partial(self._cut, masks, particle) if self._exists(masks) else None
        return partial(self._cut, particle.collage, particle), read_mask

    def _cut(self, name: str, particle: Particle) -> Pixels:
        with self._lock:
            collage = self._open(name)
        return collage.cut(particle)
