"""A bin's `.adc` table. Column names vary between instruments, so positions count."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.common.numbers import as_float

type Column = NDArray[np.float64]

MAX_BYTES = 2**28

# Counted from 1, in the order of `Adc`'s fields.
_OLD_COLUMNS = (1, 10, 11, 12, 13, 14, 8, 9, 9)
_NEW_COLUMNS = (1, 14, 15, 16, 17, 18, 2, 23, 24)


@dataclass(frozen=True)
class Adc:
    """A row for each line, with NaN where a value is damaged."""

    is_old: bool
    trigger: Column
    x: Column
    y: Column
    width: Column
    height: Column
    offset: Column
    trigger_time: Column
    run_time: Column
    """In the old schema, when the frame was grabbed."""
    inhibit_time: Column
    """In the new schema only."""


def read_adc(path: Path, is_old: bool) -> Adc:
    if path.stat().st_size > MAX_BYTES:
        raise SestonError(f"{path.name} is over the limit of {MAX_BYTES // 2**20} MB.")
    text = path.read_bytes().rstrip(b" \t\r\n\0")
    positions = [column - 1 for column in (_OLD_COLUMNS if is_old else _NEW_COLUMNS)]
    try:
        columns = _read_sound(text, positions)
    except pa.ArrowException:
        columns = _read_damaged(text, positions)
    return Adc(is_old, *columns)


def read_line(path: Path, number: int) -> Adc:
    """One line of a table in the new schema."""
    with path.open("rb") as file:
        line = next(islice(file, number - 1, None), b"")
    return Adc(False, *_read_damaged(line, [column - 1 for column in _NEW_COLUMNS]))


def _read_sound(text: bytes, positions: list[int]) -> list[Column]:
    names = [f"f{position}" for position in positions]
    table = pa.csv.read_csv(
        pa.BufferReader(text),
        pa.csv.ReadOptions(autogenerate_column_names=True, use_threads=False),
        pa.csv.ParseOptions(quote_char=False, ignore_empty_lines=False),
        pa.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.float64()), include_columns=sorted(set(names))
        ),
    )
    return [table[name].to_numpy() for name in names]


def _read_damaged(text: bytes, positions: list[int]) -> list[Column]:
    lines = [line.split(b",") for line in text.splitlines()]
    if len(lines) > 1 and len(lines[-1]) < len(lines[-2]):
        lines[-1].pop()  # The last line was cut off, perhaps inside this number.
    return [
        np.array([as_float(cells[at]) if at < len(cells) else np.nan for cells in lines])
        for at in positions
    ]
