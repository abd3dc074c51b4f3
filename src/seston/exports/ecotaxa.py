"""A zip for EcoTaxa's import, with a folder and a table for each sample."""

import csv
import io
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from zipfile import ZIP_STORED, ZipFile

from PIL import Image

from seston import __version__
from seston.common.errors import SestonError
from seston.common.progress import progress
from seston.counting.sizes import PixelSizes
from seston.exports.archive import writing_zip
from seston.exports.request import Exported, Request
from seston.runs.originals import Originals
from seston.runs.overrides import Overrides
from seston.runs.reasons import UNCLASSIFIED
from seston.runs.run import Run, StoredSample
from seston.runs.schema import MEASURES
from seston.sources.ecotaxa.metadata import OUR_COLUMNS, OUR_SOFTWARE
from seston.sources.pictures import Pixels
from seston.sources.sample import Object

MAX_TEXT = 250

_TEXT_COLUMNS = (
    *("_id", "_name", "_date", "_time", "_status", "_category", "_guess"),
    *("_software", "_version", "_model", "_instrument", "_stationid", "_flags"),
)
_SIZES = ["area_um2", "diameter_um", "length_um", "width_um", "biovolume_um3", *MEASURES]
_KEPT_AS_THEY_ARE = (".jpg", ".jpeg", ".png")


def write_ecotaxa(request: Request) -> Exported:
    run = request.run
    originals, overrides = Originals(run, request.root), Overrides(run.folder)
    samples = [sample for sample in run.samples.values() if sample.scored]
    total, pixel_sizes = sum(sample.scored for sample in samples), PixelSizes(run)
    columns = [*Overrides.COLUMNS, "best_guess", "score", "acquisition", "weight", *MEASURES]
    unique = _Unique()
    with writing_zip(request, "EcoTaxa export") as archive, progress("Exporting", total) as advance:
        for number, sample in enumerate(samples, start=1):
            pieces = (
                overrides.apply(pixel_sizes.with_microns(p)) for p in run.objects(columns, [sample])
            )
            shared = _sample_cells(run, sample)
            rows: list[dict[str, Any]] = []
            for row, item, pixels in originals.each(pieces):
                file = _add_picture(archive, f"{number}/{len(rows) + 1}", item, pixels)
                acquisition = unique.name("acq", sample, row["acquisition"])
                identities = {
                    "img_file_name": file.partition("/")[2],
                    "object_id": unique.name("object", sample, row["object"]),
                    "acq_id": acquisition,
                    "process_id": acquisition,
                }
                rows.append(identities | _object_cells(row, overrides, run.is_measured) | shared)
                advance(1)
            if rows:
                archive.writestr(f"{number}/ecotaxa_{number}.tsv", _table(rows))
    return Exported(request.target, total - len(originals.problems), originals.problems)


class _Unique:
    """EcoTaxa wants each id once in a project. A sample's name goes before any that may not be."""

    def __init__(self) -> None:
        self._owners: dict[tuple[str, str], str] = {}

    def name(self, kind: str, sample: StoredSample, own: str) -> str:
        if sample.format == "ifcb" and own:
            return own
        is_free = sample.format == "ecotaxa" and own and not own.startswith(f"{sample.name}/")
        if is_free and self._owners.setdefault((kind, own), sample.name) == sample.name:
            return own
        return f"{sample.name}/{own}"


def _add_picture(archive: ZipFile, stem: str, item: Object, pixels: Pixels) -> str:
    """Files are numbered, since names from instruments and users need not suit a server."""
    if item.file and (suffix := Path(item.file).suffix.lower()) in _KEPT_AS_THEY_ARE:
        content = Path(item.file).read_bytes()
    else:
        is_grey = (pixels[..., :1] == pixels).all()
        image = Image.fromarray(pixels[..., 0] if is_grey else pixels)
        image.save(encoded := io.BytesIO(), "PNG", compress_level=1)
        suffix, content = ".png", encoded.getvalue()
    archive.writestr(stem + suffix, content, ZIP_STORED)
    return stem + suffix


def _object_cells(row: dict[str, Any], overrides: Overrides, is_measured: bool) -> dict[str, Any]:
    label, is_validated = row["label"], row["validated"]
    status = "validated" if is_validated else "predicted"
    reviewer = overrides.reviewer(row["sample"], row["object"], row["picture_hash"])
    is_labelled = label != UNCLASSIFIED
    return {
        "img_rank": 0,
        "object_annotation_status": status if is_labelled else None,
        "object_annotation_category": label if is_labelled else None,
        "object_annotation_category_id": overrides.taxa.taxon(label).ecotaxa_id,
        "object_annotation_person_name": reviewer if is_validated else None,
        "object_best_guess": row["best_guess"],
        "object_score": round(row["score"], 4),
        "acq_sub_part": row["weight"],
    } | {f"object_{size}": row[size] and round(row[size], 3) for size in _SIZES * is_measured}


def _sample_cells(run: Run, sample: StoredSample) -> dict[str, Any]:
    facts = sample.facts
    flags = ["whole"] * facts.whole + ["weighted_catch"] * facts.is_weighted_catch
    return {
        "object_date": facts.time and f"{facts.time:%Y%m%d}",
        "object_time": facts.time and f"{facts.time:%H%M%S}",
        "object_lat": facts.latitude,
        "object_lon": facts.longitude,
        "object_depth_min": facts.depth_m,
        "object_depth_max": facts.depth_m if facts.depth_max_m is None else facts.depth_max_m,
        "sample_id": sample.name,
        "sample_stationid": facts.site,
        "sample_objects": sample.total,
        "sample_flags": " ".join([*flags, *facts.needs]),
        **{column: getattr(facts, fact) for column, fact in OUR_COLUMNS.items()},
        "acq_instrument": facts.instrument,
        "process_software": OUR_SOFTWARE,
        "process_version": __version__,
        "process_model": run.settings["model"]["name"],
    }


def _table(rows: list[dict[str, Any]]) -> bytes:
    columns = [column for column in rows[0] if any(_text(row[column]) for row in rows)]
    is_text = (c.endswith(_TEXT_COLUMNS) and c != "object_annotation_category_id" for c in columns)
    writer = csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n")
    writer.writerows([columns, ["[t]" if flag else "[f]" for flag in is_text]])
    writer.writerows(_checked(row, columns) for row in rows)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, EcoTaxa reads Latin-1.


def _checked(row: dict[str, Any], columns: Iterable[str]) -> list[str]:
    cells = {column: _text(row[column]) for column in columns}
    for column, cell in cells.items():
        if len(cell) > MAX_TEXT:
            raise SestonError(
                f"EcoTaxa takes {MAX_TEXT} characters in {column}, and '{cell[:40]}…' has "
                f"{len(cell)}. Shorten it."
            )
    return list(cells.values())


def _text(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    return " ".join(str(value).replace("\t", " ").splitlines())
