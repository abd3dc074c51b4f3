"""Tables that seston writes, in which text stays text."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from seston.common.files import replacing
from seston.common.outputs import check_file

if TYPE_CHECKING:
    import pandas as pd

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA_START = r"'*[=+\-@\t\r]"
_GUARD = re.compile(f"^'(?={_FORMULA_START})")
_ROWS_AT_ONCE = 100_000


def is_table_path(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".parquet")


def check_table_target(path: Path, columns: Sequence[str], overwrite: bool) -> None:
    """Refuse to replace anything but an earlier table with these columns."""

    def has_them() -> bool:
        try:
            found = pq.read_schema(path) if _is_parquet(path) else pa.csv.open_csv(path).schema
        except pa.ArrowException, OSError:
            return False
        return found.names[: len(columns)] == list(columns)

    check_file(path, overwrite, has_them)


def write_table(path: Path, pieces: Iterable[pa.Table]) -> None:
    """Stream at least one piece into a CSV or Parquet file."""
    pieces = iter(pieces)
    first = next(pieces)
    with replacing(path) as scratch, scratch.open("wb") as file:
        if _is_parquet(path):
            with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
                for piece in chain([first], pieces):
                    writer.write_table(piece)
        else:
            file.write(b"\xef\xbb\xbf")  # Without the mark, Excel garbles names beyond ASCII.
            file.write((",".join(map(_header_cell, first.column_names)) + "\n").encode())
            for piece in chain([first], pieces):
                pa.csv.write_csv(_guarded(piece), file, pa.csv.WriteOptions(include_header=False))


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    table = pa.Table.from_pandas(frame, preserve_index=False)
    starts = range(0, len(table) + 1, _ROWS_AT_ONCE)
    write_table(path, (table.slice(start, _ROWS_AT_ONCE) for start in starts))


def read_own_table(path: Path) -> pd.DataFrame:
    """A CSV file that `write_table` wrote, as text."""
    import pandas as pd

    return pd.read_csv(path, dtype=str, na_filter=False).map(unguard)


def unguard(cell: str) -> str:
    """Undo the apostrophe that `write_table` puts before a would-be formula."""
    return _GUARD.sub("", cell)


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() == ".parquet"


def _header_cell(name: str) -> str:
    if re.fullmatch(r"\w+", name):
        return name
    guard = "'" if re.match(_FORMULA_START, name) else ""
    return '"' + guard + name.replace('"', '""') + '"'


def _guarded(table: pa.Table) -> pa.Table:
    columns = [
        pc.replace_substring_regex(column.cast(pa.string()), f"^({_FORMULA_START})", r"'\1")
        if column.type in (pa.string(), pa.large_string()) or pa.types.is_dictionary(column.type)
        else column
        for column in table.columns
    ]
    return pa.table(columns, names=table.column_names)
