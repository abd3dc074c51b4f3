"""The pictures that a model has seen, by hash, so that they are never used to score it."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.inference.card import SEEN


def write_seen(folder: Path, hashes: NDArray[np.uint64], parts: NDArray[np.object_]) -> None:
    """`parts` says what each picture was to the model: `train`, `val`, `test` or `copy`."""
    with (folder / SEEN).open("wb") as file:
        table = pa.table({"picture_hash": hashes, "part": pa.array(parts, pa.string())})
        pq.write_table(table, file, compression="zstd", use_dictionary=["part"])


def read_seen(folder: Path) -> dict[int, str]:
    try:
        with (folder / SEEN).open("rb") as file:
            table = pq.read_table(file)
    except (pa.ArrowException, FileNotFoundError) as error:
        raise SestonError(
            f"{folder / SEEN} is missing or damaged. Copy the model again."
        ) from error
    seen: dict[int, str] = {}
    for value, part in zip(
        table["picture_hash"].to_pylist(), table["part"].to_pylist(), strict=True
    ):
        # An exact repeat is marked `copy`, and says less than the picture that it repeats.
        if part != "copy" or value not in seen:
            seen[value] = part
    return seen
