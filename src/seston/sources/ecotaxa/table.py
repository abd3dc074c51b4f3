"""One EcoTaxa table, as text."""

import csv
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from seston.common.errors import SestonError
from seston.common.files import decode_text
from seston.common.sheets import column_key

SNIFFED_BYTES = 2**16

OBJECT_COLUMNS = [
    *("object_id", "img_file_name", "img_rank", "object_date", "object_time"),
    *("object_lat", "object_lon", "object_depth_min", "object_depth_max"),
    *("object_annotation_status", "object_annotation_category", "object_annotation_person_name"),
]
_SHARED_PREFIXES = ("sample_", "acq_", "process_")
_NOTHING = ["nan", "NaN", "NA", "None", "null"]


@dataclass(frozen=True)
class Table:
    rows: pa.Table
    """A row for each object. It always has `OBJECT_COLUMNS`, `sample_id` and `acq_id`."""
    is_export: bool
    """Whether it may have come out of EcoTaxa, and so have been filtered."""


def is_table(name: str, start: bytes) -> bool:
    header = start.replace(b"\0", b"").partition(b"\n")[0].lower()
    is_named_so = name.rpartition("/")[2].lower().startswith("ecotaxa")
    return is_named_so or (b"object_id" in header and b"img_file_name" in header)


def read_table(name: str, content: bytes) -> Table:
    text = decode_text(content, name)
    first_line = text[:SNIFFED_BYTES].partition("\n")[0].partition("\r")[0]
    header = [column_key(cell) for cell in next(csv.reader([first_line], delimiter="\t"), [])]
    if "object_id" not in header:
        raise SestonError(f"{name} has no object_id column, or is not separated by tabs.")
    shared = [column for column in header if column.startswith(_SHARED_PREFIXES)]
    wanted = list(dict.fromkeys([*OBJECT_COLUMNS, "sample_id", "acq_id", *shared]))
    try:
        rows = pa.csv.read_csv(
            pa.BufferReader((text + "\n").encode()),
            pa.csv.ReadOptions(column_names=header, skip_rows=1),
            pa.csv.ParseOptions(delimiter="\t", newlines_in_values=True),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.string()),
                include_columns=wanted,
                include_missing_columns=True,
            ),
        )
    except pa.ArrowException as error:
        raise SestonError(f"{name} is cut off or damaged ({str(error)[:90]}).") from error
    rows = pa.table(_tidied(rows), names=wanted)
    has_types = len(rows) > 0 and rows["object_id"][0].as_py().lower() in ("[t]", "[f]")
    rows = rows.slice(has_types)
    # Instruments write the row of types, and neither quote their headings nor annotate.
    is_annotated = pc.any(pc.not_equal(rows["object_annotation_status"], "")).as_py()
    return Table(rows, not has_types or first_line.startswith('"') or bool(is_annotated))


def _tidied(rows: pa.Table) -> list[pa.ChunkedArray]:
    trimmed = (pc.utf8_trim_whitespace(column.fill_null("")) for column in rows.columns)
    return [pc.if_else(pc.is_in(column, pa.array(_NOTHING)), "", column) for column in trimmed]
