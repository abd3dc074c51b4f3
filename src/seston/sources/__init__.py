"""Turn any input into samples of objects. Each format is one `Sample` subclass."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.outputs import MANIFEST
from seston.common.progress import say
from seston.sources.ecotaxa import EcotaxaSample
from seston.sources.films import FilmSample
from seston.sources.flowcam import FlowcamRun
from seston.sources.folders import FolderSample, natural_order
from seston.sources.ifcb import IfcbBin
from seston.sources.listed import ListedSample
from seston.sources.sample import Damaged, Folder, Sample
from seston.sources.walk import is_clutter, walk

# Folders come last, and take the images that no instrument has claimed.
FORMATS: dict[str, type[Sample]] = {
    reader.format: reader
    for reader in (
        IfcbBin,
        EcotaxaSample,
        FlowcamRun,
        Damaged,
        FilmSample,
        ListedSample,
        FolderSample,
    )
}

type Inputs = PathLike | Iterable[PathLike]


def as_paths(inputs: Inputs) -> list[Path]:
    return [Path(inputs)] if isinstance(inputs, str | os.PathLike) else list(map(Path, inputs))


def find_samples(inputs: Inputs) -> list[Sample]:
    """The samples in files and folders, in the order given. Each input must add something."""
    searched = [(given, list(folders)) for given, folders in search(as_paths(inputs))]
    samples = samples_in([folder for _, folders in searched for folder in folders])
    used = {path.parent for s in samples for path in map(s.root.joinpath, (s.source, *s.parts))}
    used |= {sample.origin for sample in samples}
    for given, folders in searched:
        adds = (f.path in used or f.is_claimed or f.has_tables or f.having(".mat") for f in folders)
        if not (samples and any(adds)):
            raise SestonError(
                f"{given} holds no images, IFCB bins, EcoTaxa tables or FlowCam runs. "
                "For video, use `seston detect`."
            )
    return samples


def samples_in(folders: list[Folder]) -> list[Sample]:
    samples = [sample for reader in FORMATS.values() for sample in reader.find(folders)]
    roots = {root: rank for rank, root in enumerate(dict.fromkeys(f.root for f in folders))}
    return sorted(
        samples, key=lambda s: (roots[s.root], [*map(natural_order, Path(s.source).parts)])
    )


def search(paths: list[Path]) -> Iterator[tuple[Path, Iterable[Folder]]]:
    if not paths:
        raise SestonError("No input was given. Name a folder of images or instrument files.")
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
            say(f"Skipping {folder.path}, which seston wrote.")
        else:
            yield folder
