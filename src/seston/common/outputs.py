"""Output files and folders, in which `--overwrite` replaces only what seston wrote."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from seston.common.errors import SestonError, some
from seston.common.files import read_versioned, write_json

MANIFEST = ".seston-files.json"
FORMAT_VERSION = 1

_MARKS = {"model": "model.json", "run": "run.json", "study": "study.json"}


def already_exists(path: Path) -> SestonError:
    return SestonError(f"{path} already exists. Choose another path, or add --overwrite.")


def not_ours(paths: Iterable[Path]) -> SestonError:
    return SestonError(
        f"seston replaces only what the same command wrote, and that is not so for {some(paths)}. "
        "Choose another path."
    )


def check_kind(folder: Path, kind: str) -> None:
    """Two kinds of output in one folder would replace each other's reports."""
    for other, mark in _MARKS.items():
        if other != kind and (folder / mark).exists():
            raise _holds_another(folder, other, kind)


def _holds_another(folder: Path, found: str, wanted: str) -> SestonError:
    return SestonError(
        f"{folder} holds seston's {found}, not the {wanted} that this command writes. "
        "Choose another path."
    )


def check_writable(path: Path) -> None:
    """Whether a file can be put at `path`, before the work that would fill it."""
    folder = next(place for place in path.absolute().parents if place.exists())
    if not folder.is_dir():
        raise SestonError(f"{folder} is a file, so nothing can be written in it. Choose a folder.")
    if not os.access(folder, os.W_OK):
        raise SestonError(f"{folder} is read-only. Choose a path that you may write to.")


def check_file(path: Path, overwrite: bool, is_ours: Callable[[], bool]) -> None:
    """Refuse to replace anything but what the same command wrote."""
    check_writable(path)
    if not path.exists():
        return
    if not overwrite:
        raise already_exists(path)
    if not is_ours():
        raise not_ours([path])


@dataclass(frozen=True)
class OutputFolder:
    """A folder that is built elsewhere and moved into place with a list of its files."""

    path: Path
    kind: str
    overwrite: bool

    def check(self, names: Iterable[str] = ()) -> None:
        """Refuse, before any slow work, if writing `names` here would lose something."""
        if self.path.is_file():
            raise SestonError(f"{self.path} is a file. Give a folder to write the {self.kind} to.")
        check_writable(self.path)  # It is built beside its place.
        check_writable(self.path / MANIFEST)
        if not self.path.exists() or not any(self.path.iterdir()):
            return
        check_kind(self.path, self.kind)
        if not self.overwrite:
            raise already_exists(self.path)
        ours = self._our_files()
        taken = [self.path / n for n in names if n not in ours and (self.path / n).exists()]
        if taken:
            raise not_ours(taken)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        self.check()
        target = self.path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=f".{target.name}.", dir=target.parent) as scratch:
            staged = Path(scratch, "staged")  # The scratch folder itself is private to its owner.
            staged.mkdir()
            yield staged
            self.publish(staged)

    def publish(self, staged: Path) -> None:
        names = [p.relative_to(staged).as_posix() for p in staged.rglob("*") if p.is_file()]
        self.check(names)
        if not self.path.exists():
            self._list(staged, names)
            staged.rename(self.path)
            return
        old = self._our_files()
        self._list(self.path, {*old, *names})  # So that a kill leaves no file disowned.
        for name in names:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(staged / name, self.path / name)
        for name in old.difference(names):
            self._remove(self.path / name)
        self._list(self.path, names)

    def _remove(self, file: Path) -> None:
        if not file.resolve().is_relative_to(self.path.resolve()):
            return
        file.unlink(missing_ok=True)
        with suppress(OSError):  # A folder that still holds something stays.
            file.parent.rmdir()

    def _list(self, folder: Path, names: Iterable[str]) -> None:
        listing = {"format_version": FORMAT_VERSION, "kind": self.kind, "files": sorted(names)}
        write_json(folder / MANIFEST, listing)

    def _our_files(self) -> set[str]:
        if not (self.path / MANIFEST).exists():
            return set()
        listing = read_versioned(self.path / MANIFEST, FORMAT_VERSION)
        if listing["kind"] != self.kind:
            raise _holds_another(self.path, listing["kind"], self.kind)
        return set(listing["files"])
