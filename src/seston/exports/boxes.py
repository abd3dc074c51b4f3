"""A run's boxes with their labels, for COCO, MOTChallenge and annotated video."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from seston.common.errors import SestonError
from seston.runs.decisions import NOT_OBJECTS
from seston.runs.overrides import Overrides
from seston.runs.run import Run
from seston.sources.films import Film


class Labelled(NamedTuple):
    sample: str
    film: Film
    boxes: pd.DataFrame
    """The film's boxes in order of frame, with `label` and `validated`."""


def labelled_films(run: Run) -> Iterator[Labelled]:
    samples = [sample for sample in run.samples.values() if sample.has_film]
    if not samples:
        raise SestonError(f"{run.folder} has no boxes. Give a run that `seston detect` wrote.")
    overrides = Overrides(run.folder)
    for sample in samples:
        objects = pa.concat_tables(map(overrides.apply, run.objects(Overrides.COLUMNS, [sample])))
        labels = (
            objects.select(["object", "label", "validated"]).to_pandas().astype({"object": int})
        )
        labels = labels[~labels["label"].isin(NOT_OBJECTS)]
        film = Film(sample.origin)
        boxes = film.table("boxes").to_pandas().merge(labels, on="object")
        boxes = boxes.assign(
            width=boxes["right"] - boxes["left"], height=boxes["bottom"] - boxes["top"]
        )
        yield Labelled(sample.name, film, boxes.sort_values(["frame", "object"]))
