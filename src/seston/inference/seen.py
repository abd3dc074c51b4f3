"""The pictures that a model has seen, by hash, so that they are never used to score it."""

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from seston.common.errors import SestonError
from seston.inference.card import SEEN

UNLABELLED = "unlabelled"

# A picture that played several parts is recorded under the first of these.
_PRECEDENCE = {"train": 0, "val": 1, "copy": 2, "test": 3, UNLABELLED: 4}


def joined(records: Iterable[tuple[int, str]]) -> dict[int, str]:
    seen: dict[int, str] = {}
    for value, part in records:
        seen[value] = min(part, seen.get(value, part), key=_PRECEDENCE.__getitem__)
    return seen


def write_seen(folder: Path, own: Iterable[tuple[int, str]], inherited: Mapping[int, str]) -> None:
    """Record what each picture was to the model or to its ancestors."""
    seen = joined(chain(own, inherited.items()))
    columns = {
        "picture_hash": pa.array(seen.keys(), pa.uint64()),
        "part": pa.array(seen.values(), pa.string()),
    }
    with (folder / SEEN).open("wb") as file:
        pq.write_table(pa.table(columns), file, compression="zstd", use_dictionary=["part"])


def read_seen(folder: Path) -> dict[int, str]:
    try:
        with (folder / SEEN).open("rb") as file:
            table = pq.read_table(file)
    except (pa.ArrowException, FileNotFoundError) as error:
        raise SestonError(
            f"{folder / SEEN} is missing or damaged. Copy the model again."
        ) from error
    return dict(zip(table["picture_hash"].to_pylist(), table["part"].to_pylist(), strict=True))
