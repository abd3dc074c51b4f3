"""What a model made of some labelled images."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.common.progress import progress
from seston.datasets.copies import turned_hashes
from seston.datasets.labelled_set import LabelledSet
from seston.inference.engine import Floats
from seston.inference.labelled import score_labelled
from seston.inference.model import Model
from seston.runs.reasons import REASONS
from seston.sources.pictures import Pixels, Reader

MOST_FEATURES = 1000


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame
    """`path, label, best_guess, score, reason, group, long_side_px`, by row of the labelled set."""
    probabilities: Floats
    classes: list[str]
    hashes: list[int]
    features: dict[int, Floats]
    """For a random part of the rows, to be plotted."""
    readers: Sequence[Reader]

    def only(self, keep: NDArray[np.bool_]) -> Self:
        table = self.table[keep]
        return replace(
            self,
            table=table,
            probabilities=self.probabilities[keep],
            hashes=[value for value, kept in zip(self.hashes, keep, strict=True) if kept],
            features={row: f for row, f in self.features.items() if row in table.index},
        )


def predict(
    model: Model,
    labelled: LabelledSet,
    rows: list[int],
    groups: Sequence[str],
    known: Collection[int] = (),
) -> tuple[Predictions, list[str]]:
    """Score `rows`, and list those that cannot be read.

    A picture that is one of the `known` hashes, flipped or turned, is given that hash.
    """
    recognised: dict[int, int] = {}

    def read_and_recognise(row: int) -> Pixels:
        pixels = labelled.readers[row]()
        if (match := next((h for h in turned_hashes(pixels) if h in known), None)) is not None:
            recognised[row] = match
        return pixels

    readers = [partial(read_and_recognise, row) for row in range(len(labelled))]
    source = replace(labelled, readers=list(readers)) if known else labelled
    # More than are plotted, since most may turn out to be training images.
    plotted = set(np.random.default_rng(0).permutation(rows)[: 8 * MOST_FEATURES].tolist())
    hashes: list[int] = []
    features: dict[int, Floats] = {}
    read, probabilities, reasons, sides, unreadable = [], [], [], [], []
    with progress("Classifying", len(rows)) as advance:
        for batch, scored in score_labelled(model, source, rows):
            advance(len(batch))
            paths = labelled.table["path"]
            unreadable += [f"{paths[batch[at]]}: {why}" for at, why in scored.unreadable.items()]
            read += (readable := scored.readable(batch))
            probabilities.append(scored.probabilities)
            reasons += [REASONS[code] for code in model.reasons(scored)]
            sides += scored.shapes.max(axis=1).tolist()
            hashes += map(recognised.get, readable, scored.hashes.tolist(), strict=True)
            features |= {
                r: f.copy() for r, f in zip(readable, scored.features, strict=True) if r in plotted
            }
    if not read:
        raise SestonError(f"No image in {labelled.name} can be read, such as {unreadable[0]}.")
    odds = np.concatenate(probabilities)
    spelling = {name.casefold(): name for name in model.classes}
    table = labelled.table.loc[read, ["path"]].assign(
        label=[spelling.get(name.casefold(), name) for name in labelled.table["label"][read]],
        best_guess=[model.classes[best] for best in odds.argmax(axis=1)],
        score=odds.max(axis=1).round(4),
        reason=reasons,
        group=[groups[row] for row in read],
        long_side_px=sides,
    )
    return Predictions(table, odds, model.classes, hashes, features, labelled.readers), unreadable
