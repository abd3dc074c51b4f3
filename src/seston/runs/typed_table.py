"""What the sample sheet and the taxa table share: a row for each name, and checked columns."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seston.common.cells import BadCell, Numbers, is_blank
from seston.common.errors import SestonError, some
from seston.common.files import PathLike
from seston.common.progress import say
from seston.common.sheets import Spellings, frame_as_sheet, read_sheet
from seston.runs.store import Rows

if TYPE_CHECKING:
    import pandas as pd

type Typed = PathLike | pd.DataFrame
type Reader = Callable[[str], Any]


@dataclass(frozen=True)
class TypedTable:
    name: str
    cells: pd.DataFrame
    """Only the known columns, under their own names. The first is the key."""

    @classmethod
    def read(cls, table: Typed, spellings: Spellings) -> TypedTable:
        key, *optional = spellings
        required = {key: spellings[key]}
        if isinstance(table, str | os.PathLike):
            if not Path(table).is_file():
                raise SestonError(f"{table} does not exist, or is not a file.")
            name, sheet = os.fspath(table), read_sheet(Path(table), required, spellings)
        else:
            name, sheet = "The table", frame_as_sheet(table, required, spellings)
        headings = {heading: column for column in optional for heading in spellings[column]}
        unknown = [column for column in sheet if column not in spellings]
        for column in unknown:
            close = get_close_matches(column, headings, n=1, cutoff=0.8)
            if "vol" in column and not any(
                name.endswith(("_ml", "_l", "_m3")) for name in spellings if name in sheet
            ):
                close = close or [heading for heading in headings if "vol" in heading]
            if close and headings[close[0]] not in sheet:
                raise SestonError(
                    f"{name} has a column '{column}'. If it is {headings[close[0]]}, in that "
                    "unit, call it so. If not, remove it."
                )
        if len(unknown) == len(sheet.columns) - 1:
            raise SestonError(f"{name} has none of the columns {', '.join(optional)}.")
        if unknown:
            say(f"These columns of {name} are not used: {some(unknown, 12)}.")
        return cls(name, sheet[[column for column in spellings if column in sheet]])

    def numbers(self, columns: list[str]) -> Numbers:
        return Numbers(cell for c in columns if c in self.cells for cell in self.cells[c])

    def rows(self, readers: Mapping[str, Reader]) -> Rows:
        """The values by key and column, with None for an empty cell."""
        key, *columns = self.cells.columns
        rows: Rows = {}
        for number, name, *cells in self.cells.itertuples():
            row = {
                column: self._value(number, column, cell, readers[column])
                for column, cell in zip(columns, cells, strict=True)
            }
            if not name and any(value is not None for value in row.values()):
                raise SestonError(f"{self.name}, row {number}, has no {key}. Fill it in.")
            if name and rows.setdefault(name, row) != row:
                raise SestonError(
                    f"{self.name}, row {number}, gives {name} again, with other values. Keep one."
                )
        return rows

    def _value(self, number: int, column: str, cell: str, read: Reader) -> Any:
        try:
            return None if is_blank(cell) else read(cell)
        except BadCell as error:
            raise SestonError(f"{self.name}, row {number}: {column} '{cell}' {error}.") from error


def positive(numbers: Numbers, unit: str = "") -> Reader:
    def read(text: str) -> float:
        if (value := numbers.read(text, unit)) <= 0:
            raise BadCell("is not above zero")
        return value

    return read
