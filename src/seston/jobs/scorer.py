"""What a worker does with one batch of a sample's objects."""

from collections.abc import Callable
from functools import partial

import numpy as np

from seston.common.errors import some
from seston.counting.measures import Measures, measure, segment
from seston.inference.model import Model
from seston.runs.sheet import Sheet
from seston.runs.writer import Batch
from seston.sources.pictures import Pixels, UnreadablePicture
from seston.sources.sample import Object, Sample


class Scorer:
    def __init__(self, model: Model, sheet: Sheet, samples: list[Sample], measures: bool) -> None:
        self._model = model
        self._measures = measures
        self._uses_microns = model.card.preprocessing.size_unit == "um"
        facts = sheet.facts(sample for sample in samples if sample.is_countable)
        self._microns = {name: known.microns_per_pixel for name, known in facts.items()}

    def stamp(self, sample: Sample) -> str:
        microns = self._microns.get(sample.name) if self._uses_microns else None
        return f"{sample.stamp()}/{microns or ''}{' measured' * self._measures}"

    def score(self, task: tuple[Sample, list[Object]]) -> Batch:
        sample, objects = task
        measured: list[Measures] = []
        readers: list[Callable[[], Pixels]] = [
            partial(_read_and_measure, item, measured) if self._measures else item.read
            for item in objects
        ]
        scored = self._model.score(readers, self._microns.get(sample.name))
        measures = np.full((len(scored.hashes), len(Measures._fields)), np.nan, np.float32)
        if measured:
            measures[:] = measured
        return Batch(
            sample,
            scored.readable(objects),
            scored.probabilities,
            scored.extras,
            scored.shapes,
            scored.hashes,
            measures,
            {objects[position].name: reason for position, reason in scored.unreadable.items()},
        )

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


def _read_and_measure(item: Object, measured: list[Measures]) -> Pixels:
    pixels = item.read()
    try:
        mask = item.read_mask()[..., 0] if item.read_mask else segment(pixels)
    except UnreadablePicture:
        mask = segment(pixels)  # A lost mask need not cost the object.
    measured.append(measure(mask))
    return pixels
