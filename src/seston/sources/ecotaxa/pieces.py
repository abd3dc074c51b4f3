"""Read a zip or a table into pieces: the objects that one table lists for one sample."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from seston.common.errors import SestonError
from seston.sources.containers import (
    MAX_MEMBER_BYTES,
    ZIP_DAMAGE,
    Container,
    Directory,
    Zip,
    inside,
)
from seston.sources.ecotaxa.metadata import OUR_SOFTWARE, Acquisition, own_name
from seston.sources.ecotaxa.table import SNIFFED_BYTES, Table, is_table, read_table
from seston.sources.folders import as_text, stamp_files

if TYPE_CHECKING:
    import pandas as pd

_open_zips: WeakValueDictionary[tuple[Path, str, str], Zip] = WeakValueDictionary()


@dataclass(frozen=True, eq=False)
class Piece:
    sample: str
    path: Path
    nested: str
    """The zip inside `path` that holds the pictures, as UVP6 writes them."""
    objects: pd.DataFrame
    """Columns `name`, `file`, `acquisition`, `label` and `reviewer`."""
    acquisitions: dict[str, Acquisition]
    is_export: bool
    has_images: bool

    def container(self) -> Container:
        is_zip = self.path.suffix.lower() == ".zip"
        return _zip(self.path, self.nested) if is_zip else Directory(self.path.parent)


def read_pieces(path: Path) -> tuple[Piece, ...]:
    """There are none if the file is not EcoTaxa's."""
    return _read_pieces(path, stamp_files([str(path)]))


@lru_cache(maxsize=4)
def _read_pieces(path: Path, stamp: str) -> tuple[Piece, ...]:
    try:
        if path.suffix.lower() == ".zip":
            return tuple(_zip_pieces(path, "", _zip(path, "")))
        with path.open("rb") as file:
            if not is_table(path.name, file.read(SNIFFED_BYTES)):
                return ()
        if path.stat().st_size > MAX_MEMBER_BYTES:
            raise SestonError(f"It is over the limit of {MAX_MEMBER_BYTES // 2**20:,} MB.")
        table = read_table(path.name, path.read_bytes())
        return tuple(_table_pieces(table, path, "", path.name, Directory(path.parent)))
    except ZIP_DAMAGE as error:
        raise SestonError(f"It is cut off, damaged or locked ({error}).") from error


def _zip(path: Path, nested: str) -> Zip:
    """It stays open while anything uses it: listing a large zip takes seconds."""
    key = path, nested, stamp_files([str(path)])
    if (opened := _open_zips.get(key)) is None:
        opened = _open_zips[key] = _zip(path, "").nested(nested) if nested else Zip(path)
    return opened


def _zip_pieces(path: Path, nested: str, archive: Zip) -> Iterator[Piece]:
    tables = [n for n in archive.names(".tsv") if is_table(n, archive.start(n, SNIFFED_BYTES))]
    inner = [] if nested else list(archive.names("images.zip"))
    if tables or inner:
        archive.check_paths()
    has_export_log = any(posixpath.basename(n).startswith("job_") for n in archive.names(".log"))
    for name in sorted(tables):
        table = read_table(name, archive.read(name))
        table = Table(table.rows, table.is_export or has_export_log)
        yield from _table_pieces(table, path, nested, name, archive)
    for name in sorted(inner):
        yield from _zip_pieces(path, name, _zip(path, name))


def _table_pieces(
    table: Table, path: Path, nested: str, name: str, container: Container
) -> Iterator[Piece]:
    import pandas as pd

    rows = table.rows.to_pandas()
    if len(nameless := rows.index[(rows["object_id"] == "") & (rows["img_file_name"] != "")]):
        raise SestonError(f"{name} has no object_id for {rows['img_file_name'][nameless[0]]}.")
    rows = rows[rows["object_id"] != ""]
    # An object may have several images, of which the lowest rank is its own.
    ranks = pd.to_numeric(rows["img_rank"], errors="coerce").fillna(0).sort_values(kind="stable")
    rows = rows.loc[ranks.index].drop_duplicates(["sample_id", "acq_id", "object_id"]).sort_index()
    folder = posixpath.dirname(name)
    unnamed = as_text(Path(name).stem).removeprefix("ecotaxa_")
    for sample, own in rows.groupby("sample_id", sort=False):
        names, acquisitions = own["object_id"], own["acq_id"]
        if "process_software" in own and own["process_software"].iloc[0] == OUR_SOFTWARE:
            names, acquisitions = (
                c.map(lambda t, s=sample: own_name(t, s)) for c in (names, acquisitions)
            )
        is_validated = own["object_annotation_status"].str.lower().isin(["validated", "v"])
        objects = pd.DataFrame(
            {
                "name": names,
                "file": [inside(folder, file) for file in own["img_file_name"]],
                "acquisition": acquisitions,
                "label": own["object_annotation_category"].where(is_validated, ""),
                "reviewer": own["object_annotation_person_name"],
            }
        )
        described = {key: Acquisition.of(part) for key, part in own.groupby(acquisitions)}
        has_images = any(file in container for file in objects["file"])
        yield Piece(
            sample or unnamed, path, nested, objects, described, table.is_export, has_images
        )
