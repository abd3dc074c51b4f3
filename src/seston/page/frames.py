"""Whole frames and their boxes. In a folder, each picture is a frame."""

from functools import lru_cache
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from seston.common.errors import SestonError
from seston.page.board import NONE, OPEN, Board, Conflict, Viewer
from seston.page.catalogue import Catalogue
from seston.reports.html import thumbnail_url
from seston.runs.decisions import FALSE, NOT_OBJECTS
from seston.runs.frame_decisions import FrameDecision, append_frames, frame_decisions, keep_picture
from seston.runs.store import connected
from seston.sources.films import Film
from seston.sources.footage import frame_of
from seston.sources.pictures import Pixels, hash_text, picture_hash

_SHOWN_SIDE = 2000

type Share = Annotated[float, Field(ge=0, le=1)]
type Label = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^\S(.*\S)?$")]


class DrawnBox(BaseModel):
    label: Label
    corners: tuple[Share, Share, Share, Share]
    row: int | None = None
    """The object that the box started as."""


class Place(BaseModel):
    row: int
    """Any object of the sample."""
    position: int | None = None
    """Among the sample's frames. Without it, the object's own frame is meant."""


class _Frame(NamedTuple):
    key: tuple[str, str, str]
    position: int
    frames: int
    pixels: Pixels
    file: str | None
    found: list[DrawnBox]
    is_still: bool


class Frames:
    def __init__(self, catalogue: Catalogue, board: Board) -> None:
        self._catalogue, self._board = catalogue, board
        self._film = lru_cache(2)(self._read_film)

    def show(self, viewer: Viewer, place: Place) -> dict[str, Any]:
        frame = self._frame(viewer, place)
        with connected(self._catalogue.run.folder) as store:
            version, decided = frame_decisions(store, frame.key[0]).get(frame.key, (0, None))
        boxes = frame.found
        if decided:
            rename = self._board.taxa.rename
            boxes = [DrawnBox(label=rename(box[0]), corners=box[1:]) for box in decided.boxes]
        return {
            "name": "/".join(frame.key[:2]),
            "seen": frame.key[2],
            "position": frame.position,
            "count": frame.frames,
            "url": thumbnail_url(frame.pixels, _SHOWN_SIDE),
            "boxes": boxes,
            "version": version,
        }

    def decide(
        self, viewer: Viewer, place: Place, seen: str, version: int, boxes: list[DrawnBox]
    ) -> None:
        if any(
            box.corners[0] >= box.corners[2] or box.corners[1] >= box.corners[3] for box in boxes
        ):
            raise SestonError("A box has no area. Delete it, and draw it again.")
        frame, board = self._frame(viewer, place), self._board
        file = keep_picture(self._catalogue.run.folder, frame.key[2], frame.pixels, frame.file)
        listed = [(board.spelt(box.label), *box.corners) for box in boxes]
        with board.writing() as store:
            if (
                frame.key[2] != seen
                or frame_decisions(store, frame.key[0]).get(frame.key, (0,))[0] != version
            ):
                raise Conflict
            append_frames(store, [FrameDecision(*frame.key, file, listed)], viewer.reviewer, OPEN)
            if frame.is_still and not version:  # There each box is an object, so counts follow.
                labels = {box.row: box.label for box in boxes}
                rows = [box.row for box in frame.found if box.row is not None]
                board.append(store, viewer, {row: labels.get(row, FALSE) for row in rows})

    def _frame(self, viewer: Viewer, place: Place) -> _Frame:
        if viewer.is_blind:
            raise SestonError("Boxes are shared between reviewers, so they cannot be edited blind.")
        catalogue = self._catalogue
        sample, name, _ = catalogue.key(place.row)
        if catalogue.run.samples[sample].has_film:
            return self._film_frame(viewer, sample, int(name), place.position)
        rows = np.flatnonzero(catalogue.sample_of == catalogue.sample_of[place.row])
        position = int(
            rows.searchsorted(place.row)
            if place.position is None
            else np.clip(place.position, 0, len(rows) - 1)
        )
        item, pixels = catalogue.fetch(row := int(rows[position]))
        return _Frame(catalogue.key(row), position, len(rows), pixels, item.file, [], False)

    def _film_frame(self, viewer: Viewer, sample: str, track: int, position: int | None) -> _Frame:
        film, frames, boxes = self._film(sample)
        if position is None:
            own = boxes["frame"][(boxes["object"] == track) & boxes["score"].notna()]
            position = frames["frame"].searchsorted(own.iloc[len(own) // 2])
        position = int(np.clip(position, 0, len(frames) - 1))
        about = frames.iloc[position]
        pixels, file = frame_of(film, about["file"], about["time_s"], self._catalogue.root)
        boxes = boxes[boxes["frame"] == about["frame"]]
        shares = boxes[["left", "top", "right", "bottom"]].to_numpy() / (pixels.shape[1::-1] * 2)
        board, found = self._board, []
        for row, corners in zip(
            self._catalogue.rows_named(sample, boxes["object"].astype(str)),
            shares.clip(0, 1).tolist(),
            strict=True,
        ):
            if row is not None:
                decided = board.labels(viewer)[row]
                label = board.classes[board.guesses[row] if decided == NONE else decided]
                if label not in NOT_OBJECTS:
                    found.append(DrawnBox(label=label, corners=corners, row=row))
        key = (
            sample,
            about["file"] or f"frame {about['frame'] + 1}",
            hash_text(picture_hash(pixels)),
        )
        return _Frame(key, position, len(frames), pixels, file, found, not film.is_tracked)

    def _read_film(self, sample: str) -> tuple[Film, pd.DataFrame, pd.DataFrame]:
        film = Film(self._catalogue.run.samples[sample].origin)
        return film, film.table("frames").to_pandas(), film.table("boxes").to_pandas()
