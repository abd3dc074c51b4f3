"""Run a model over a labelled set's own pictures."""

from collections.abc import Iterator, Sequence
from itertools import batched, groupby

import numpy as np

from seston.common.parallel import ordered_map
from seston.datasets.labelled_set import LabelledSet
from seston.inference.model import Model
from seston.inference.reading import Scored


def score_labelled(
    model: Model, labelled: LabelledSet, rows: list[int]
) -> Iterator[tuple[Sequence[int], Scored]]:
    """Batches of `rows`, in order, each with its outcome."""
    pixel_sizes = np.nan_to_num(labelled.microns_per_pixel).tolist()
    tasks = (
        batch
        for _, alike in groupby(rows, key=pixel_sizes.__getitem__)
        for batch in batched(alike, model.pictures_per_task)
    )

    def score(batch: Sequence[int]) -> tuple[Sequence[int], Scored]:
        return batch, model.score([labelled.readers[row] for row in batch], pixel_sizes[batch[0]])

    return ordered_map(score, tasks)
