"""Footage: frames in which the objects are yet to be found."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2

from seston.sources.folders import stamp_files
from seston.sources.pictures import Pixels, Reader

type Kind = Literal["video", "sequence", "stills", "live"]


@dataclass
class Frame:
    number: int
    """From 0, counting the frames that were lost or dropped."""
    time: float
    """Seconds from the first frame, or NaN."""
    read: Reader
    read_grey: Reader | None = None
    file: str = ""

    def __post_init__(self) -> None:
        self._pixels: Pixels | None = None

    def pixels(self) -> Pixels:
        if self._pixels is None:
            self._pixels = self.read()
        return self._pixels

    @cached_property
    def grey(self) -> Pixels:
        return (
            self.read_grey() if self.read_grey else cv2.cvtColor(self.pixels(), cv2.COLOR_RGB2GRAY)
        )


@dataclass
class Footage(ABC):
    name: str
    kind: Kind
    files: list[Path]
    lost: list[str] = field(default_factory=list)
    """What could not be decoded, once the frames have been read."""
    dropped: int = 0
    """Frames of a live source that came while the last was still being worked on."""
    started: datetime | None = None

    @property
    def origin(self) -> str:
        return str(
            self.files[0].resolve().parent if self.kind != "video" else self.files[0].resolve()
        )

    def stamp(self) -> str:
        return stamp_files(map(str, self.files))

    def count_frames(self) -> int:
        """Roughly, for showing progress."""
        return len(self.files)

    @abstractmethod
    def frames(self) -> Iterator[Frame]: ...
