"""What a worker does with one batch of a sample's objects."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from itertools import batched, islice
from typing import NamedTuple, Self

import numpy as np

from seston.common.errors import SestonError, some
from seston.common.parallel import ordered_map
from seston.counting.measures import Measures, measure, segment
from seston.inference.engine import PICTURES_PER_TASK
from seston.inference.model import Model
from seston.inference.reading import Scored, read_each
from seston.runs.sheet import Sheet
from seston.runs.writer import Batch
from seston.sources.pictures import Pixels, Reader, UnreadablePicture
from seston.sources.sample import Object, Sample

type Task = tuple[Sample, Sequence[Object]]


class Stretch(NamedTuple):
    """Some consecutive objects of a sample."""

    sample: Sample
    start: int
    stop: int


type Spread = Callable[[Scorer, Iterable[Stretch]], Iterator[Batch]]
"""A way to get stretches scored, in order."""


class Scorer:
    def __init__(
        self, model: Model | None, sheet: Sheet, samples: list[Sample], measures: bool
    ) -> None:
        self._model = model
        self._measures = measures
        self._uses_microns = model is not None and model.card.preprocessing.size_unit == "um"
        facts = sheet.facts(sample for sample in samples if sample.is_countable)
        self._microns = {name: known.microns_per_pixel for name, known in facts.items()}

    def stamp(self, sample: Sample) -> str:
        microns = self._microns.get(sample.name) if self._uses_microns else None
        return f"{sample.stamp()}/{microns or ''}{' measured' * self._measures}"

    def for_sample(self, sample: Sample) -> Self:
        """A copy that is small enough to go with each task to another machine."""
        (own := copy(self))._microns = {sample.name: self._microns.get(sample.name)}
        return own

    def on_threads(self, stretches: Iterable[Stretch]) -> Iterator[Batch]:
        return ordered_map(self.score, self.tasks(stretches))

    def tasks(self, stretches: Iterable[Stretch]) -> Iterator[Task]:
        size = self._model.pictures_per_task if self._model else PICTURES_PER_TASK
        for sample, start, stop in stretches:
            _check_presence(sample)
            for objects in batched(islice(sample.objects(), start, stop), size):
                yield sample, objects

    def score(self, task: Task) -> Batch:
        sample, objects = task
        measured: list[Measures] = []
        readers: list[Reader] = [
            partial(_read_and_measure, item, measured) if self._measures else item.read
            for item in objects
        ]
        if self._model:
            scored = self._classify(self._model, objects, readers, self._microns.get(sample.name))
        else:
            scored = _as_detected(objects, readers)
        if scored.unreadable:
            _check_presence(sample)
        measures = np.full((len(scored.hashes), len(Measures._fields)), np.nan, np.float32)
        if measured:
            measures[:] = measured
        return Batch(
            sample,
            scored.readable(objects),
            scored.probabilities,
            self._model.reasons(scored) if self._model else np.zeros(len(measures), np.uint8),
            scored.novelty,
            scored.extras,
            scored.shapes,
            scored.hashes,
            measures,
            {objects[position].name: reason for position, reason in scored.unreadable.items()},
        )

    @staticmethod
    def _classify(
        model: Model, objects: Sequence[Object], readers: list[Reader], microns: float | None
    ) -> Scored:
        """A track is labelled by the mean over its crops."""
        scored = model.score(readers, microns)
        views = [
            (row, view) for row, item in enumerate(scored.readable(objects)) for view in item.views
        ]
        if views:
            more = model.score([view for _, view in views], microns)
            rows = np.array([row for row, _ in more.readable(views)], int)
            np.add.at(scored.probabilities, rows, more.probabilities)
            scored.probabilities[:] /= scored.probabilities.sum(axis=1, keepdims=True)
        return scored

    def cautions(self) -> list[str]:
        unknown = [name for name, microns in self._microns.items() if not microns]
        effects = ["the model takes it to be that of its training pictures"] * self._uses_microns
        effects += ["their sizes stay in pixels"] * self._measures
        if not (unknown and effects):
            return []
        return [
            f"There is no pixel size for {some(unknown, 3)}, so {', and '.join(effects)}. "
            "Give microns_per_pixel with --samples."
        ]


def _check_presence(sample: Sample) -> None:
    """A drive that has gone must stop the job, and not pass for a heap of damaged pictures."""
    if not sample.origin.exists():
        raise SestonError(
            f"{sample.origin} has vanished, or this machine cannot reach it. Check its drive and "
            "repeat the command: what was finished is saved."
        )


def _as_detected(objects: Sequence[Object], readers: list[Reader]) -> Scored:
    _, scored = read_each(readers, lambda pixels: pixels)
    scores = np.array([item.scores or (0,) for item in objects], np.float32)
    scores = scores[scored.readable(range(len(objects)))]
    return replace(scored, probabilities=scores, extras=scores[:, :0])


def _read_and_measure(item: Object, measured: list[Measures]) -> Pixels:
    pixels = item.read()
    try:
        mask = item.read_mask()[..., 0] if item.read_mask else segment(pixels)
    except UnreadablePicture:
        mask = segment(pixels)  # A lost mask need not cost the object.
    measured.append(measure(mask))
    return pixels
