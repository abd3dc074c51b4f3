"""Zips and folders as one kind of thing to read files from. Nothing is unpacked to disk."""

import io
import posixpath
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from seston.common.errors import SestonError
from seston.sources.pictures import MAX_FILE_BYTES, Pixels, UnreadablePicture, decode, read_picture
from seston.sources.walk import is_clutter

MAX_MEMBER_BYTES = 2**31
MAX_EXPANSION = 200
"""Tables shrink up to about 50 times in a zip. This is checked on members of over 64 MB."""

ZIP_DAMAGE = BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError

_ALWAYS_ALLOWED_BYTES = 2**26
_ESCAPES = re.compile(r"/|[A-Za-z]:|\.\.(/|$)")


def inside(folder: str, name: str) -> str:
    """The path of `name` from a folder in the container, which it may not leave."""
    path = posixpath.normpath(posixpath.join(folder, name.replace("\\", "/")))
    if _ESCAPES.match(path):
        raise SestonError(f"It names {name}, which lies outside it.")
    return path


class Container(ABC):
    @abstractmethod
    def __contains__(self, name: str) -> bool: ...

    @abstractmethod
    def picture(self, name: str) -> Pixels: ...


class Directory(Container):
    def __init__(self, path: Path) -> None:
        self._path = path

    def __contains__(self, name: str) -> bool:
        return (self._path / name).is_file()

    def picture(self, name: str) -> Pixels:
        return read_picture(f"{self._path}/{name}")


class Zip(Container):
    """Any number of threads may read from it at once."""

    def __init__(self, file: Path | io.BytesIO) -> None:
        self._zip = ZipFile(file)
        self._members = {m.filename.replace("\\", "/"): m for m in self._zip.infolist()}
        self._members = {posixpath.normpath(name): m for name, m in self._members.items()}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def names(self, suffix: str) -> Iterator[str]:
        for name in self._members:
            if name.lower().endswith(suffix) and not any(map(is_clutter, name.split("/")[-2:])):
                yield name

    def check_paths(self) -> None:
        for name in self._members:
            inside("", name)

    def start(self, name: str, size: int) -> bytes:
        with self._zip.open(self._members[name]) as member:
            return member.read(size)

    def read(self, name: str, most: int = MAX_MEMBER_BYTES) -> bytes:
        member = self._members[name]
        most = min(most, max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * member.compress_size))
        if member.file_size > most:
            raise SestonError(
                f"{name} would expand to {member.file_size / 2**20:,.0f} MB, "
                f"past its limit of {most / 2**20:,.0f} MB."
            )
        return self.start(name, member.file_size + 1)  # Reaching the end checks the checksum.

    def nested(self, name: str) -> Zip:
        return Zip(io.BytesIO(self.read(name)))

    def picture(self, name: str) -> Pixels:
        if name not in self:
            raise UnreadablePicture("its image is not in the zip")
        try:
            content = self.read(name, MAX_FILE_BYTES)
        except (SestonError, *ZIP_DAMAGE) as error:
            raise UnreadablePicture(f"it cannot be unzipped ({error})") from error
        return decode(content)
