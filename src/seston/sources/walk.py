"""Search a folder tree, past what operating systems and seston leave in it."""

import os
from collections.abc import Iterator
from pathlib import Path

from seston.sources.folders import natural_order
from seston.sources.sample import Folder

_CLUTTER = {"__macosx", "@eadir", "$recycle.bin", "system volume information", "lost+found"}


def is_clutter(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


def walk(root: Path) -> Iterator[Folder]:
    """Visit each folder once, following links. One that cannot be listed is an error."""

    def fail(error: OSError) -> None:
        raise error

    visited = set()
    for here, folders, files in os.walk(root, onerror=fail, followlinks=True):
        real = os.path.realpath(here)
        if real in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted((f for f in folders if not is_clutter(f)), key=natural_order)
        yield Folder(root, Path(here).relative_to(root).as_posix(), files)
