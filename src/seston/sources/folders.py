"""Folders of image files: a folder is a sample, and a file is an object."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Self

import xxhash

from seston.sources.pictures import SUFFIXES, read_picture
from seston.sources.sample import Folder, Located, Object, Sample

_DIGITS = re.compile(r"\d+")


def natural_order(name: str) -> tuple[str, str]:
    """Sort `2.png` before `10.png`, in the same way on every system."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(24), name.casefold()), name


def as_text(name: str) -> str:
    """A file's name as valid Unicode, composed in the same way on every system."""
    if name.isascii():
        return name
    return unicodedata.normalize("NFC", os.fsencode(name).decode("utf-8", "backslashreplace"))


def image_files(names: Iterable[str]) -> list[str]:
    images = (n for n in names if n.lower().endswith(SUFFIXES) and not n.startswith("."))
    return sorted(images, key=natural_order)


def stamp_files(files: Iterable[str], prefix: str = "") -> str:
    """A fingerprint of the files' names, sizes and times of change."""
    digest = xxhash.xxh3_64()
    for file in files:
        digest.update(os.fsencode(os.path.basename(file)))  # noqa: PTH119 (a Path per file is slow)
        with suppress(OSError):  # Reading the file will report it.
            status = os.stat(prefix + file)  # noqa: PTH116
            digest.update(b"/%d/%d/" % (status.st_size, status.st_mtime_ns))
    return digest.hexdigest()


@dataclass
class FolderSample(Sample):
    format = "folder"

    files: list[str] = field(default_factory=list)

    @classmethod
    def find(cls, folders: list[Folder]) -> Iterator[Self]:
        for folder in folders:
            if not folder.is_claimed and (files := image_files(folder.files)):
                name = as_text(PurePosixPath(folder.root.name, folder.relative).as_posix())
                yield cls(name, folder.root, folder.relative, files=files, is_whole=folder.is_whole)

    @classmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Self:
        files = _listing(root / recorded.source, only)
        return cls(recorded.name, root, recorded.source, files=files, is_whole=only is None)

    @classmethod
    def pick(cls, recorded: Located, root: Path, name: str) -> Object | None:
        file = str(root / recorded.source / name)
        return Object(name, partial(read_picture, file), file=file) if name.isascii() else None

    def __len__(self) -> int:
        return len(self.files)

    def objects(self) -> Iterator[Object]:
        prefix = f"{self.origin}{os.sep}"
        for file in self.files:
            path = prefix + file
            yield Object(as_text(file), partial(read_picture, path), file=path)

    def stamp(self) -> str:
        return stamp_files(self.files, f"{self.origin}{os.sep}")

    def include(self, names: Iterable[str]) -> None:
        if not self.is_whole:
            self.files = _listing(self.origin, {*names, *map(as_text, self.files)})


def _listing(folder: Path, only: set[str] | None) -> list[str]:
    names = (path.name for path in folder.iterdir())
    return image_files(name for name in names if only is None or as_text(name) in only)
