"""Samples of objects: what every input becomes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Self

from seston.sources.pictures import Pixels


@dataclass(frozen=True, slots=True)
class Object:
    """One organism's picture, which is not read until it is asked for."""

    name: str
    read: Callable[[], Pixels]
    acquisition: str = ""
    weight: float = 1.0
    file: str | None = None
    """The image file that holds this picture and nothing else, if there is one."""


@dataclass(frozen=True)
class SampleFacts:
    """What the source knows about the water. Nothing here is ever guessed."""

    time: datetime | None = None
    instrument: str | None = None
    site: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    depth_m: float | None = None
    volume_ml: float | None = None
    microns_per_pixel: float | None = None


@dataclass(frozen=True)
class Folder:
    """One folder met while searching an input."""

    root: Path
    relative: str
    files: list[str]
    is_whole: bool = True
    """False when the user named some of its files, and not the folder."""


@dataclass
class Sample(ABC):
    """One body of water. A subclass per input format reads its objects in place."""

    format: ClassVar[str]

    name: str
    root: Path
    source: str
    """The file or folder that holds the pictures, relative to `root`."""
    facts: SampleFacts = field(default_factory=SampleFacts)
    is_whole: bool = True
    """False when the user picked some of its objects."""

    @property
    def origin(self) -> Path:
        return self.root / self.source

    @classmethod
    @abstractmethod
    def find(cls, folder: Folder) -> Iterator[Self]:
        """Yield the samples of this format in a folder, without looking below it."""

    @classmethod
    @abstractmethod
    def reopen(cls, name: str, root: Path, source: str, only: set[str] | None) -> Self:
        """The sample that a run recorded, or `only` the objects that the user had picked."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def objects(self) -> Iterator[Object]:
        """Every object, in the source's own order."""

    @abstractmethod
    def stamp(self) -> str:
        """A cheap fingerprint that changes when the sample's files do."""

    def include(self, names: Iterable[str]) -> None:  # noqa: B027 (most formats are always whole)
        """Widen the user's selection by these objects of the same sample."""
