"""Find videos and folders of stills."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from seston.common.errors import SestonError
from seston.common.progress import say
from seston.sources import search
from seston.sources.films import Film
from seston.sources.folders import as_text, image_files, natural_order
from seston.sources.footage.base import Footage
from seston.sources.footage.stills import Stills
from seston.sources.footage.video import SUFFIXES, Video, frame_at
from seston.sources.pictures import Pixels, read_picture
from seston.sources.sample import Folder

# GH010042 and GH020042 are chapters of recording 42. Older cameras start with GOPR0042.
_GOPRO = re.compile(r"(?:G([HXP])(\d\d)|GOPR)(\d{4})", re.IGNORECASE)


def find_footage(paths: list[Path], sequence: bool, fps: float | None) -> list[Footage]:
    found: list[Footage] = []
    for given, folders in search(paths):
        own = [footage for folder in folders for footage in _in_folder(folder, sequence, fps)]
        if not own:
            raise SestonError(f"{given} holds no videos or images.")
        found += own
    return found


def footage_of(film: Film, root: Path | None) -> Footage:
    """What a run's film was made from. `root` is where its input folder has moved to."""
    about = film.about
    files = _files(film, about["files"] or film.table("frames")["file"].to_pylist(), root)
    return (Video if about["files"] else Stills)(about["name"], about["kind"], files)


def frame_of(film: Film, file: str, time: float, root: Path | None) -> tuple[Pixels, str | None]:
    """One frame's pixels, and its file if it is a still."""
    if not file:
        return frame_at(_files(film, film.about["files"], root), time), None
    (path,) = _files(film, [file], root)
    return read_picture(path), str(path)


def _files(film: Film, names: list[str], root: Path | None) -> list[Path]:
    about = film.about
    if about["kind"] == "live":
        raise SestonError(f"{about['name']} was live, so only its crops were kept.")
    files = [Path(about["origin"], name) for name in names]
    if root:
        inside = Path(about["name"]).parts[1 : -1 if about["files"] else None]
        files = [root.joinpath(*inside, file.name) for file in files]
    if lacking := [file for file in files if not file.exists()]:
        raise SestonError(
            f"{lacking[0]} is not there. If it has moved, give its folder with --root."
        )
    return files


def _in_folder(folder: Folder, sequence: bool, fps: float | None) -> Iterator[Footage]:
    place = PurePosixPath(folder.root.name, folder.relative)
    for chapters in _recordings(folder.having(*SUFFIXES)):
        stem = Path(chapters[0]).stem
        name = as_text((place / stem).as_posix() if folder.is_whole else stem)
        yield Video(name, "video", [folder.path / chapter for chapter in chapters])
    files = [folder.path / file for file in image_files(folder.files)]
    if files and folder.is_whole and folder.having(*SUFFIXES):
        say(f"{folder.path} holds video, so its pictures are skipped. Name them to have them read.")
    elif files:
        kind = "sequence" if sequence else "stills"
        yield Stills(as_text(place.as_posix()), kind, files, fps=fps)  # type: ignore[arg-type]


def _recordings(files: list[str]) -> Iterator[list[str]]:
    chapters: dict[object, dict[int, str]] = defaultdict(dict)
    for file in sorted(files, key=natural_order):
        if gopro := _GOPRO.fullmatch(Path(file).stem):
            recording = (gopro[1] or "P").upper(), gopro[3], Path(file).suffix.lower()
            chapters[recording][int(gopro[2] or 0)] = file
        else:
            chapters[file][0] = file
    for numbered in chapters.values():
        # Chapters on either side of a missing one share no timeline.
        runs: dict[int, list[str]] = defaultdict(list)
        for at, number in enumerate(sorted(numbered)):
            runs[number - at].append(numbered[number])
        yield from runs.values()
