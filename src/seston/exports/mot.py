"""Tracks in the MOTChallenge's text format, a file for each film."""

from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import replacing
from seston.common.names import safe_name
from seston.common.outputs import OutputFolder, not_ours
from seston.exports.boxes import Labelled, labelled_films
from seston.exports.request import Exported, Request


def write_mot(request: Request) -> Exported:
    """PATH is a folder, or a new `.txt` file for a run of one film."""
    films, target = labelled_films(request.run), request.target
    if target.suffix.lower() != ".txt":
        with OutputFolder(target, "tracks", request.overwrite).staging() as staged:
            return Exported(
                target, sum(_write(staged / f"{safe_name(f.sample)}.txt", f) for f in films)
            )
    first = next(films)
    if next(films, None):
        raise SestonError(f"The run has several films, and {target} holds one. Give a folder.")
    if target.exists():
        raise not_ours([target])  # Nothing in the format could mark it as ours.
    with replacing(target) as scratch:
        return Exported(target, _write(scratch, first))


def _write(path: Path, film: Labelled) -> int:
    """Frames and pixels count from 1. A box that only bridges a gap has a score of 0."""
    rows = film.boxes[["frame", "object", "left", "top", "width", "height", "score"]].fillna(0)
    rows[["frame", "left", "top"]] += 1
    rows.assign(x=-1, y=-1, z=-1).to_csv(path, header=False, index=False, float_format="%.2f")
    return film.boxes["object"].nunique()
