"""Image files that a labelled set lists, wherever they lie under its folder."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

import xxhash

from seston.sources.folders import as_text, natural_order, stamp_files
from seston.sources.pictures import read_picture
from seston.sources.sample import Folder, Located, Object, Sample, Validation


@dataclass
class ListedSample(Sample):
    """Its `source` is its first file, which tells it from the set's other samples."""

    format = "listed"

    labels: dict[str, str] = field(default_factory=dict)
    """By each file's path from the root. A label may be empty."""

    @classmethod
    def of(cls, name: str, root: Path, labels: dict[str, str]) -> Self:
        ordered = {path: labels[path] for path in sorted(labels, key=natural_order)}
        return cls(name, root.absolute(), next(iter(ordered)), is_whole=False, labels=ordered)

    @classmethod
    def find(cls, folders: list[Folder]) -> Iterable[Sample]:
        return []

    @classmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Self:
        return cls.of(recorded.name, root, dict.fromkeys(only or [recorded.source], ""))

    @classmethod
    def pick(cls, recorded: Located, root: Path, name: str) -> Object | None:
        return _object(root, name, "")

    def __len__(self) -> int:
        return len(self.labels)

    def objects(self) -> Iterator[Object]:
        return (_object(self.root, path, label) for path, label in self.labels.items())

    def stamp(self) -> str:
        labels = xxhash.xxh3_64_hexdigest(repr(self.labels).encode())
        return labels + stamp_files(str(self.root / path) for path in self.labels)


def _object(root: Path, path: str, label: str) -> Object:
    file, validation = str(root / path), Validation(label) if label else None
    return Object(as_text(path), partial(read_picture, file), file=file, validation=validation)
