"""Which images a model may be scored on, for classifiers and detectors alike."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.common.tables import write_frame
from seston.datasets.copies import Indices
from seston.datasets.splits import Split, random_part
from seston.inference.card import SPLIT
from seston.inference.seen import UNLABELLED, read_seen
from seston.sources.pictures import hash_text

_BASES = {
    "test": "Scored on the test split.",
    "val": "There is no test split. These scores are on validation images, and may flatter.",
    "train": "There are too few images to hold any out. These scores are on training images.",
}


def rows_to_score(split: Split, most: int | None) -> tuple[Indices, list[str]]:
    part = next(part for part in _BASES if part in split.parts)
    rows = random_part(split.rows(part), most or None)
    sizes = ", ".join(f"{name} {len(split.rows(name)):,}" for name in reversed(_BASES))
    notes = [f"{split.statement} Images: {sizes}.", _BASES[part]]
    if len(rows) < len(split.rows(part)):
        notes.append(
            f"Time allowed for a random {len(rows):,} of them. `seston evaluate` scores all."
        )
    return rows, notes


def write_split(
    folder: Path, table: pd.DataFrame, hashes: NDArray[np.uint64], split: Split, groups: list[str]
) -> None:
    table = table[["path", "label"]].assign(
        split=split.parts, group=groups, picture_hash=list(map(hash_text, hashes.tolist()))
    )
    write_frame(folder / SPLIT, table)


def tested_before(model: Path) -> list[int]:
    """The test split of the model that is being replaced stays a test split."""
    with suppress(SestonError):
        return [value for value, part in read_seen(model).items() if part == "test"]
    return []


def unseen_rows(parts: NDArray[np.str_], name: str) -> tuple[NDArray[np.bool_], list[str]]:
    """`parts` says what each image was to the model, with `test` for one that it never met."""
    notes = []
    if trained := np.isin(parts, ["train", "copy", UNLABELLED]).sum():
        notes.append(f"Left out as images that the model trained on, or copies: {trained:,}.")
    calibrated = np.sum(parts == "val")
    if "test" in parts:
        notes += [f"Left out as the model's validation images: {calibrated:,}."] * bool(calibrated)
        return parts == "test", notes
    if not calibrated:
        raise SestonError(f"The model trained on every image in {name}. Give it other images.")
    notes.append("Only the model's validation images are left, so these scores may flatter it.")
    return parts == "val", notes
