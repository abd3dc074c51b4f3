"""What `detect` kept of some footage: a zip in the run, with its objects' crops and boxes."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
import pyarrow.parquet as pq

from seston.common.errors import SestonError
from seston.common.files import check_version
from seston.sources.containers import ZIP_DAMAGE, Zip
from seston.sources.facts import SampleFacts
from seston.sources.sample import Folder, Located, Object, Sample

FORMAT_VERSION = 1

ABOUT = "film.json"
TABLES = {
    "frames": pa.schema(
        [
            *(("frame", pa.int32()), ("time_s", pa.float64()), ("file", pa.string())),
            *(("width", pa.int32()), ("height", pa.int32())),
        ]
    ),
    "boxes": pa.schema(
        [
            *(("object", pa.int32()), ("frame", pa.int32())),
            # The score is NaN where a box only bridges a gap in its track.
            *((name, pa.float32()) for name in ("left", "top", "right", "bottom", "score")),
        ]
    ),
    "objects": pa.schema(
        [
            *(("object", pa.int32()), ("crops", pa.int8()), ("scores", pa.list_(pa.float32()))),
            *(("file", pa.string()), ("first_frame", pa.int32()), ("last_frame", pa.int32())),
            *((name, pa.float32()) for name in ("start_s", "end_s", "path_px", "speed_px_per_s")),
            ("path", pa.string()),
        ]
    ),
}
TRACK_COLUMNS = TABLES["objects"].names[3:]


def crop_name(number: int, rank: int) -> str:
    return f"crops/{number}_{rank}.png"


class Film:
    def __init__(self, path: Path) -> None:
        try:
            self.zip = Zip(path)
            self.about: dict[str, Any] = json.loads(self.zip.read(ABOUT))
        except (*ZIP_DAMAGE, KeyError) as error:
            raise SestonError(
                f"{path} is missing or damaged. Remove it, and detect again."
            ) from error
        check_version(path, self.about["format_version"], FORMAT_VERSION)

    @property
    def is_tracked(self) -> bool:
        return self.about["kind"] != "stills"

    def table(self, name: str) -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(self.zip.read(f"{name}.parquet"))).read()


@dataclass
class FilmSample(Sample):
    format = "film"

    count: int = 0
    identity: str = ""

    @classmethod
    def find(cls, folders: list[Folder]) -> Iterable[Sample]:
        return []

    @classmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Self:
        about = Film(root / recorded.source).about
        started = about["started"] and datetime.fromisoformat(about["started"])
        return cls(
            recorded.name,
            root,
            recorded.source,
            SampleFacts(time=started),
            notes=tuple(about["notes"]),
            losses=tuple(about["lost"]),
            count=about["objects"],
            identity=about["identity"],
        )

    def __len__(self) -> int:
        return self.count

    def objects(self) -> Iterator[Object]:
        film = Film(self.origin)
        table = film.table("objects").sort_by("object").select(["object", "crops", "scores"])
        for row in (row for batch in table.to_batches(1024) for row in batch.to_pylist()):
            names = (crop_name(row["object"], rank) for rank in range(row["crops"]))
            best, *others = (partial(film.zip.picture, name) for name in names)
            yield Object(str(row["object"]), best, views=tuple(others), scores=tuple(row["scores"]))

    def stamp(self) -> str:
        return self.identity
