"""A new model's scores on the images that it did not learn from, and the record of its split."""

from collections.abc import Callable
from pathlib import Path

import pyarrow as pa

from seston.common.tables import write_table
from seston.datasets.copies import Indices
from seston.datasets.splits import Split
from seston.evaluation.metrics import Scores, score_predictions, unknown_note
from seston.inference.card import SPLIT, ModelCard
from seston.inference.engine import Engine
from seston.sources.pictures import hash_text
from seston.training.examples import Examples

_BASES = {
    "test": "Scored on the test split.",
    "val": "There is no test split. These scores are on validation images, and may flatter.",
    "train": "There are too few images to hold any out. These scores are on training images.",
}


def score_held_out(
    card: ModelCard,
    engine: Engine,
    examples: Examples,
    split: Split,
    affordable: Callable[[Indices], Indices],
) -> tuple[Scores, list[str]]:
    part = next(part for part in _BASES if part in split.parts)
    rows = affordable(split.rows(part))
    scores = engine.run_on_all_cores(examples.squares, examples.sizes, rows)
    guesses = [card.classes[best] for best in card.calibration.probabilities(scores).argmax(axis=1)]
    truth = examples.table["label"][rows].tolist()
    sizes = ", ".join(f"{name} {len(split.rows(name)):,}" for name in reversed(_BASES))
    notes = [
        f"{split.statement} Images: {sizes}.",
        _BASES[part],
        *unknown_note(truth, card.classes),
    ]
    if len(rows) < len(split.rows(part)):
        notes.append(
            f"Time allowed for a random {len(rows):,} of them. `seston evaluate` scores all."
        )
    if examples.unreadable:
        notes.append(f"Unreadable, and so left out: {len(examples.unreadable):,}.")
    return score_predictions(truth, guesses), notes


def write_split(folder: Path, examples: Examples, split: Split, groups: list[str]) -> None:
    columns = {
        "path": examples.table["path"].tolist(),
        "label": examples.table["label"].tolist(),
        "split": split.parts.tolist(),
        "group": groups,
        "picture_hash": list(map(hash_text, examples.hashes.tolist())),
    }
    write_table(folder / SPLIT, [pa.table(columns)])
