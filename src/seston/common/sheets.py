"""Tables as people type and save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from seston.common.errors import SestonError
from seston.common.files import read_text
from seston.common.tables import unguard

if TYPE_CHECKING:
    import pandas as pd

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50

type Spellings = Mapping[str, Sequence[str]]
_Rows = list[list[str]]
_NONE: Spellings = {}


def column_key(heading: str) -> str:
    """`File Name`, `file-name` and `FILE_NAME` are one heading."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\0", "").strip())


def read_sheet(path: Path, required: Spellings, optional: Spellings = _NONE) -> pd.DataFrame:
    """Read a CSV, Excel or Parquet file as text, indexed by the row numbers that the user sees.

    `required` maps each column that must exist to its accepted headings, best first.
    `optional` does so for others.
    """
    try:
        for rows in _readings(path):
            for number, row in enumerate(rows[:_HEADER_WITHIN_ROWS], start=1):
                # A single heading could be a title, or a whole header with another separator.
                if _has_columns(row, required) and sum(map(bool, row)) > 1:
                    return _below_header(
                        rows[number - 1 :], number, {**optional, **required}, str(path)
                    )
    except (csv.Error, BadZipFile, ValueError) as error:
        raise SestonError(f"{path} cannot be read as a table: {error}") from error
    raise _missing_columns(str(path), required)


def frame_as_sheet(
    frame: pd.DataFrame, required: Spellings, optional: Spellings = _NONE
) -> pd.DataFrame:
    rows = _as_rows(frame)
    if not _has_columns(rows[0], required):
        raise _missing_columns("The table", required)
    return _below_header(rows, 0, {**optional, **required}, "The table")


def _readings(path: Path) -> Iterator[_Rows]:
    """Each way of splitting the file into cells. The right one shows the header."""
    import pandas as pd

    if path.suffix.lower() == ".parquet":
        yield _as_rows(pd.read_parquet(path))
    elif path.suffix.lower() in (".xlsx", ".xlsm"):
        sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, na_filter=False)
        for sheet in sheets.values():
            yield _as_rows(sheet)[1:]
    else:
        text = read_text(path)
        for separator in _SEPARATORS:
            lines = io.StringIO(text, newline="")
            yield list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def _as_rows(frame: pd.DataFrame) -> _Rows:
    cells = frame.astype(object).where(frame.notna(), "").to_numpy()
    return [[str(cell) for cell in row] for row in [frame.columns, *cells]]


def _find_columns(header: list[str], wanted: Spellings) -> dict[str, str]:
    keys = {column_key(cell) for cell in header}
    found = ((next((s for s in wanted[name] if s in keys), ""), name) for name in wanted)
    return {heading: name for heading, name in found if heading}


def _has_columns(header: list[str], required: Spellings) -> bool:
    return len(_find_columns(header, required)) == len(required)


def _below_header(rows: _Rows, first_number: int, wanted: Spellings, name: str) -> pd.DataFrame:
    import pandas as pd

    renames = _find_columns(rows[0], wanted)
    keys = [column_key(cell) for cell in rows[0]]
    columns = [renames.get(key, key) for key in keys]
    if repeated := [column for column in wanted if columns.count(column) > 1]:
        raise SestonError(f"{name} has two '{repeated[0]}' columns. Remove or rename one.")
    body = {}
    for number, row in enumerate(rows[1:], start=first_number + 1):
        cells = [unguard(clean_text(cell)) for cell in row]
        if any(cells[len(columns) :]):
            raise SestonError(
                f"{name}, row {number}, has more cells than the header. "
                "Put quotes around text that contains the separator."
            )
        is_repeated_header = [column_key(cell) for cell in cells[: len(keys)]] == keys
        if any(cells) and not is_repeated_header:
            body[number] = (cells + [""] * len(columns))[: len(columns)]
    sheet = pd.DataFrame(list(body.values()), index=list(body), columns=columns, dtype=object)
    return sheet.loc[:, ~sheet.columns.duplicated() & (sheet.columns != "")]


def _missing_columns(name: str, required: Spellings) -> SestonError:
    wanted = " and ".join(f"'{column}'" for column in required)
    wanted += " and at least one more" * (len(required) == 1)
    return SestonError(f"{name} has no header row with the columns {wanted}. Add one.")
