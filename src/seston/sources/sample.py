"""Samples of objects: what every input becomes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import ClassVar, NamedTuple, NoReturn, Self

from seston.sources.facts import SampleFacts
from seston.sources.pictures import Reader, UnreadablePicture


class Validation(NamedTuple):
    """A label that a person gave, and that came with the source."""

    label: str
    reviewer: str = ""


@dataclass(frozen=True, slots=True)
class Object:
    """One organism's picture, which is not read until it is asked for."""

    name: str
    read: Reader
    acquisition: str = ""
    weight: float = 1.0
    file: str | None = None
    """The image file that holds this picture and nothing else, if there is one."""
    validation: Validation | None = None
    read_mask: Reader | None = None
    """The instrument's own outline of the organism, bright on black."""
    views: tuple[Reader, ...] = ()
    """Further pictures of the same organism, from its track."""
    scores: tuple[float, ...] = ()
    """What its detector made of it, by class."""

    def without_pictures(self) -> Object:
        """What a run records of it, which can be sent to another process."""
        return Object(
            self.name, _READ_ELSEWHERE, self.acquisition, self.weight, None, self.validation
        )


def unreadable(reason: str) -> NoReturn:
    raise UnreadablePicture(reason)


_READ_ELSEWHERE = partial(unreadable, "another process has read it")


@dataclass
class Folder:
    """One folder met while searching an input."""

    root: Path
    relative: str
    files: list[str]
    is_whole: bool = True
    """False when the user named some of its files, and not the folder."""
    has_tables: bool = False
    is_claimed: bool = False
    """Its images belong to an instrument's sample, and are not one of their own."""

    @property
    def path(self) -> Path:
        return self.root / self.relative

    def source(self, file: str) -> str:
        return file if self.relative == "." else f"{self.relative}/{file}"

    def having(self, *suffixes: str) -> list[str]:
        return [f for f in self.files if f.lower().endswith(suffixes) and not f.startswith(".")]


@dataclass
class Located:
    """A sample's name, and where its pictures are."""

    name: str
    root: Path
    source: str
    """The file or folder that holds the pictures, relative to `root`."""
    facts: SampleFacts = field(default_factory=SampleFacts)
    parts: tuple[str, ...] = ()
    """Further sources, for a sample whose acquisitions were saved apart."""
    is_whole: bool = True
    """False when the user picked some of its objects."""
    failure: str = ""
    """Why its objects cannot be read."""
    left_out: str = ""
    """Why it is not water to be counted, as with a calibration run."""
    notes: tuple[str, ...] = ()
    losses: tuple[str, ...] = ()
    """Frames that could not be decoded."""

    @property
    def origin(self) -> Path:
        return self.root / self.source

    @property
    def is_countable(self) -> bool:
        return not (self.failure or self.left_out)

    @property
    def remarks(self) -> list[str]:
        left_out = self.left_out and f"Not counted: {self.left_out}."
        return [remark for remark in (self.failure, left_out, *self.notes) if remark]

    @property
    def places(self) -> list[tuple[Path, str]]:
        """What identifies it on disk. A file may hold many samples, but a folder is only one."""
        paths = [(self.root / source).resolve() for source in (self.source, *self.parts)]
        return [(path, "" if path.is_dir() else self.name) for path in paths]


@dataclass
class Sample(Located, ABC):
    """One body of water. A subclass per input format reads its objects in place."""

    format: ClassVar[str]

    @classmethod
    @abstractmethod
    def find(cls, folders: list[Folder]) -> Iterable[Sample]:
        """The samples of this format. One that is damaged comes with its `failure`."""

    @classmethod
    @abstractmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Sample:
        """The sample that a run recorded, or `only` the objects that the user had picked."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def objects(self) -> Iterator[Object]:
        """Every object, in the source's own order."""

    @abstractmethod
    def stamp(self) -> str:
        """A cheap fingerprint that changes when the sample's files do."""

    @classmethod
    def pick(cls, recorded: Located, root: Path, name: str) -> Object | None:
        """One object of a recorded sample, if it can be had without listing the others."""
        return None

    @property
    def settling_seconds(self) -> float:
        """How long its files must stay unchanged before it is taken to be complete."""
        return math.inf if self.failure else 60

    @property
    def own_files(self) -> list[str]:
        """Files beside its source that no other sample needs, and that are final once complete."""
        return []

    def include(self, names: Iterable[str]) -> None:
        """Widen the user's selection by these objects of the same sample."""


@dataclass
class Damaged(Sample):
    """Stands for a file too damaged to say which samples it holds."""

    format = "damaged"

    @classmethod
    def find(cls, folders: list[Folder]) -> Iterable[Sample]:
        return []

    @classmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Self:
        return cls(recorded.name, root, recorded.source, failure=recorded.failure)

    def __len__(self) -> int:
        return 0

    def objects(self) -> Iterator[Object]:
        return iter(())

    def stamp(self) -> str:
        return ""
