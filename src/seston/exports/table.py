"""The objects table, as one CSV or Parquet file."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from seston.common.tables import check_table_target, write_table
from seston.counting.sizes import PixelSizes
from seston.exports.request import Exported, Request
from seston.runs.overrides import Overrides
from seston.runs.run import Run
from seston.runs.schema import MEASURES, PUBLIC_COLUMNS
from seston.sources.films import TABLES, TRACK_COLUMNS, Film
from seston.sources.pictures import hash_text


def public_objects(run: Run) -> Iterator[pa.Table]:
    """The objects as users see them, with people's decisions in place."""
    overrides = Overrides(run.folder)
    pixel_sizes = PixelSizes(run)
    columns = PUBLIC_COLUMNS + run.extra_columns + MEASURES * run.is_measured
    films = [sample for sample in run.samples.values() if sample.has_film]
    for piece in _with_tracks(run, columns) if films else run.objects(columns):
        piece = overrides.apply(pixel_sizes.with_microns(piece) if run.is_measured else piece)
        hashes = pa.array(map(hash_text, piece["picture_hash"].to_pylist()), pa.string())
        yield piece.set_column(PUBLIC_COLUMNS.index("picture_hash"), "picture_hash", hashes)


def _with_tracks(run: Run, columns: list[str]) -> Iterator[pa.Table]:
    for sample in run.samples.values():
        tracks = (
            Film(sample.origin).table("objects")
            if sample.has_film
            else TABLES["objects"].empty_table()
        )
        for piece in run.objects(columns, [sample]):
            own = tracks.take(
                pc.index_in(piece["object"], tracks["object"].cast(pa.string()).combine_chunks())
            )
            yield pa.table(
                [*piece.columns, *own.select(TRACK_COLUMNS).columns], [*columns, *TRACK_COLUMNS]
            )


def write_objects(request: Request) -> Exported:
    check_table_target(request.target, PUBLIC_COLUMNS, request.overwrite)
    write_table(request.target, public_objects(request.run))
    return Exported(request.target, sum(s.scored for s in request.run.samples.values()))
