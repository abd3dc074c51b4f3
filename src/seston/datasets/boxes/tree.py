"""The files under a data set's folder."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath

from seston.common.errors import SestonError
from seston.sources.folders import image_files
from seston.sources.walk import walk


class Tree:
    def __init__(self, root: Path, only: Path | None = None) -> None:
        """`only` is the one file of labels to be read, among its images."""
        self._only = only
        self.root = root
        self._folders = list(walk(root))

    def having(self, *suffixes: str) -> list[Path]:
        if self._only:
            return [self._only.absolute()] * self._only.name.lower().endswith(suffixes)
        return [f.path / file for f in self._folders for file in sorted(f.having(*suffixes))]

    def images(self) -> list[Path]:
        return [f.path / file for f in self._folders for file in image_files(f.files)]


class Namesakes:
    """Finds the file that another refers to. Exported paths are often wrong, so names count."""

    def __init__(self, files: list[Path]) -> None:
        self._by_stem = defaultdict(list)
        for file in files:
            self._by_stem[file.stem.casefold()].append(file)

    def nearest(self, name: str, near: Path) -> Path | None:
        """Of the files with that name's stem, the one whose path shares most with it and `near`."""
        typed = PureWindowsPath(name)
        found = self._by_stem.get(typed.stem.casefold(), [])
        hints = f"{near.as_posix()}/{typed.as_posix()}".casefold()

        def likeness(file: Path) -> int:
            return sum(part.casefold() in hints for part in file.parts)

        ranked = sorted(found, key=likeness, reverse=True)
        if ranked[1:] and likeness(ranked[0]) == likeness(ranked[1]):
            raise SestonError(f"{near} could refer to {ranked[0]} or {ranked[1]}. Rename one.")
        return ranked[0] if ranked else None
