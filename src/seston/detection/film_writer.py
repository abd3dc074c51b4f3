"""Write a film's zip as its tracks end, so that memory does not grow with its length."""

import json
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from seston.detection.finders import Finder
from seston.detection.tracks import Track
from seston.sources.films import ABOUT, FORMAT_VERSION, TABLES, crop_name
from seston.sources.footage.base import Footage, Frame

_ROWS_AT_ONCE = 4096
_MOST_PATH_POINTS = 32
_SMOOTHED_OVER = 5


def write_film(
    path: Path, footage: Footage, finder: Finder, identity: str, advance: Callable[[float], None]
) -> None:
    with (
        ZipFile(path, "w") as archive,
        tempfile.TemporaryDirectory(".partial", ".", dir=path.parent) as scratch,
    ):
        notes: list[str] = []
        with ExitStack() as stack:
            tables = {
                name: _Table(Path(scratch, name), schema, stack) for name, schema in TABLES.items()
            }

            def on_frame(frame: Frame) -> None:
                tables["frames"].add(
                    [(frame.number, frame.time, frame.file, *frame.grey.shape[::-1])]
                )
                advance(1)

            objects = 0
            for objects, track in enumerate(finder.tracks(footage, on_frame, notes), start=1):
                # A crop that is cut or crowded would only mislead a classifier.
                crops = [crop for crop in track.crops if crop[:2] == track.crops[0][:2]]
                for rank, crop in enumerate(crops):
                    png = cv2.imencode(".png", cv2.cvtColor(crop.pixels, cv2.COLOR_RGB2BGR))[1]
                    archive.writestr(crop_name(objects, rank), png.tobytes())
                sightings = np.array(track.sightings)
                tables["objects"].add([(objects, len(crops), *_summary(track, sightings))])
                tables["boxes"].add(
                    [(objects, int(frame), *box) for frame, *box in bridged(sightings).tolist()]
                )
        for name in TABLES:
            archive.write(Path(scratch, name), f"{name}.parquet")
        if footage.dropped:
            notes.append(f"{footage.dropped:,} frames were dropped, to keep up.")
        about = {
            "format_version": FORMAT_VERSION,
            "name": footage.name,
            "kind": footage.kind,
            "origin": footage.origin,
            "files": [str(file) for file in footage.files] * (footage.kind == "video"),
            "identity": identity,
            "classes": finder.classes,
            "started": footage.started and footage.started.isoformat(),
            "objects": objects,
            "dropped_frames": footage.dropped,
            "lost": footage.lost,
            "notes": notes,
        }
        archive.writestr(ABOUT, json.dumps(about, indent=2))


class _Table:
    def __init__(self, path: Path, schema: pa.Schema, stack: ExitStack) -> None:
        self._schema, self._rows = schema, list[tuple[Any, ...]]()
        self._writer = stack.enter_context(pq.ParquetWriter(path, schema, compression="zstd"))
        stack.callback(self._flush)

    def add(self, rows: list[tuple[Any, ...]]) -> None:
        self._rows += rows
        if len(self._rows) >= _ROWS_AT_ONCE:
            self._flush()

    def _flush(self) -> None:
        if self._rows:
            self._writer.write_table(
                pa.table(list(zip(*self._rows, strict=True)), schema=self._schema)
            )
        self._rows = []


def _summary(track: Track, sightings: Any) -> tuple[Any, ...]:
    centres = (sightings[:, 2:4] + sightings[:, 4:6]) / 2
    # Summing every step would add the boxes' jitter to the length.
    steps = max(1, (len(centres) - 1) // _SMOOTHED_OVER)
    length = float(np.hypot(*np.diff(_thinned(centres, steps + 1), axis=0).T).sum())
    (first, start), (last, end) = sightings[[0, -1], :2].tolist()
    path = ";".join(f"{x:.0f} {y:.0f}" for x, y in _thinned(centres, _MOST_PATH_POINTS))
    scores = (track.class_scores / len(sightings)).tolist()
    times = (None if np.isnan(time) else time for time in (start, end))
    speed = length / (end - start) if end > start else None
    return scores, track.file, int(first) + 1, int(last) + 1, *times, length, speed, path


def _thinned(points: Any, most: int) -> Any:
    return points[np.linspace(0, len(points) - 1, min(most, len(points))).round().astype(int)]


def bridged(sightings: Any) -> Any:
    """A row of frame, box and score for every frame from the first sighting to the last."""
    seen = sightings[:, 0].astype(int)
    frames = np.arange(seen[0], seen[-1] + 1)
    scores = np.full(len(frames), np.nan)
    scores[seen - seen[0]] = sightings[:, 6]
    return np.column_stack(
        [frames, *(np.interp(frames, seen, edge) for edge in sightings[:, 2:6].T), scores]
    )
