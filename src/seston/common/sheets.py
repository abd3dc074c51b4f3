"""Tables as people type and save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from seston.common.errors import SestonError
from seston.common.files import read_text
from seston.common.tables import unguard

_SEPARATORS = ",;\t|"
_HEADER_WITHIN_ROWS = 50

Spellings = Mapping[str, Sequence[str]]
_Rows = list[list[str]]


def column_key(heading: str) -> str:
    """`File Name`, `file-name` and `FILE_NAME` are one heading."""
    return re.sub(r"[\W_]+", "_", heading.casefold()).strip("_")


def clean_text(text: str) -> str:
    return unicodedata.normalize("NFC", text.replace("\xa0", " ").replace("\0", "").strip())


def read_sheet(path: Path, required: Spellings) -> pd.DataFrame:
    """Read a CSV, Excel or Parquet file as text, indexed by the row numbers that the user sees.

    `required` maps each column that must exist to its accepted headings, best first.
    """
    try:
        for rows in _readings(path):
            for number, row in enumerate(rows[:_HEADER_WITHIN_ROWS], start=1):
                if _find_columns(row, required) is not None:
                    return _below_header(rows[number - 1 :], number, required, str(path))
    except (csv.Error, BadZipFile, ValueError) as error:
        raise SestonError(f"{path} cannot be read as a table: {error}") from error
    raise _missing_columns(str(path), required)


def frame_as_sheet(frame: pd.DataFrame, required: Spellings) -> pd.DataFrame:
    rows = _as_rows(frame)
    if _find_columns(rows[0], required) is None:
        raise _missing_columns("The table", required)
    return _below_header(rows, 0, required, "The table")


def _readings(path: Path) -> Iterator[_Rows]:
    """Each way of splitting the file into cells. The right one shows the header."""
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


def _find_columns(header: list[str], required: Spellings) -> dict[str, str] | None:
    keys = {column_key(cell) for cell in header}
    found = {
        next((spelling for spelling in spellings if spelling in keys), ""): name
        for name, spellings in required.items()
    }
    return None if "" in found else found


def _below_header(rows: _Rows, first_number: int, required: Spellings, name: str) -> pd.DataFrame:
    renames = _find_columns(rows[0], required) or {}
    keys = [column_key(cell) for cell in rows[0]]
    columns = [renames.get(key, key) for key in keys]
    if repeated := [column for column in required if columns.count(column) > 1]:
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
    return SestonError(f"{name} has no header row with the columns {wanted}. Add one.")
