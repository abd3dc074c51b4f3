"""Turn any input into samples of objects. Each format is one `Sample` subclass."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.outputs import MANIFEST
from seston.common.progress import say
from seston.sources.folders import FolderSample
from seston.sources.sample import Folder, Sample
from seston.sources.walk import is_clutter, walk

FORMATS: dict[str, type[Sample]] = {reader.format: reader for reader in [FolderSample]}

Inputs = PathLike | Iterable[PathLike]


def as_paths(inputs: Inputs) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))


def find_samples(inputs: Inputs) -> list[Sample]:
    """The samples in files and folders, in the order given. Each input must hold at least one."""
    samples: list[Sample] = []
    for given, folders in _search(as_paths(inputs)):
        found = [s for f in folders for reader in FORMATS.values() for s in reader.find(f)]
        if not found:
            raise SestonError(f"{given} holds no JPEG, PNG, TIFF, BMP or WebP images.")
        samples += found
    return samples


def _search(paths: list[Path]) -> Iterator[tuple[Path, Iterable[Folder]]]:
    if not paths:
        raise SestonError("No input was given. Name a folder of images.")
    chosen: dict[Path, set[str]] = {}
    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (keeps links' names)
    for given, path in zip(paths, absolute, strict=True):
        if not path.exists():
            raise SestonError(f"{given} does not exist.")
        if path.is_file() and not is_clutter(path.name):
            chosen.setdefault(path.parent, set()).add(path.name)
    for given, path in zip(paths, absolute, strict=True):
        if path.is_dir():
            yield given, _without_our_outputs(walk(path))
        elif path.parent in chosen:
            yield given, [Folder(path.parent, ".", list(chosen.pop(path.parent)), is_whole=False)]


def _without_our_outputs(folders: Iterable[Folder]) -> Iterator[Folder]:
    """Pictures that were exported into the input would otherwise be counted twice."""
    skipped: tuple[str, ...] = ()
    for folder in folders:
        if folder.relative.startswith(skipped):
            continue
        if MANIFEST in folder.files and folder.relative != ".":
            skipped += (f"{folder.relative}/",)
            say(f"Skipping {folder.root / folder.relative}, which seston wrote.")
        else:
            yield folder
