"""People's decisions on whole frames: every box that is in one, with its label."""

import json
import shutil
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from seston.common.files import replacing
from seston.runs import schema
from seston.runs.store import connected, now
from seston.sources.pictures import Pixels

type Box = tuple[str, float, float, float, float]
"""A label, then left, top, right and bottom as shares of the frame."""


class FrameDecision(NamedTuple):
    sample: str
    name: str
    picture_hash: str
    file: str
    """The picture, as an absolute path or one from the run."""
    boxes: list[Box]


def frame_decisions(
    store: sqlite3.Connection, sample: str | None = None
) -> dict[tuple[str, ...], tuple[int, FrameDecision]]:
    """The last on each frame, with its id, by sample, name and hash."""
    rows = store.execute(
        "SELECT id, sample, object, picture_hash, box FROM decisions "
        f"WHERE box IS NOT NULL {'AND sample = ?' * (sample is not None)} ORDER BY id",
        [sample] * (sample is not None),
    )
    return {tuple(key): (id, FrameDecision(*key, **json.loads(box))) for id, *key, box in rows}


def append_frames(
    store: sqlite3.Connection, decisions: Iterable[FrameDecision], reviewer: str, origin: str
) -> None:
    store.executemany(
        "INSERT INTO decisions (sample, object, picture_hash, box, reviewer, origin, decided_at) "
        "VALUES (?, ?, ?, ?, ?, ?, ?)",
        (
            (*d[:3], json.dumps({"file": d.file, "boxes": d.boxes}), reviewer, origin, now())
            for d in decisions
        ),
    )


def reviewed_frames(run: Path) -> list[FrameDecision]:
    with connected(run) as store:
        return [decision for _, decision in frame_decisions(store).values()]


def keep_picture(run: Path, picture_hash: str, pixels: Pixels, file: str | None) -> str:
    """Copy a reviewed frame into the run, so that its boxes outlast the footage."""
    name = f"{schema.FRAMES}/{picture_hash}{Path(file).suffix.lower() if file else '.png'}"
    if not (run / name).exists():
        with replacing(run / name) as scratch:
            if file:
                shutil.copyfile(file, scratch)
            else:
                Image.fromarray(pixels).save(scratch, "PNG", compress_level=1)
    return name
