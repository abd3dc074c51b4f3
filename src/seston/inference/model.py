"""A trained model, loaded for use."""

from __future__ import annotations  # So that a notebook can show signatures that name pandas.

import os
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import lru_cache, partial
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from seston import __version__
from seston.common.errors import SestonError
from seston.common.parallel import ordered_map
from seston.common.progress import say
from seston.inference.card import TEACHER, ModelCard
from seston.inference.careful import reconsidered
from seston.inference.engine import Engine, Floats, Outputs, load_engine
from seston.inference.novelty import Novelty
from seston.inference.probes import Probes
from seston.inference.reading import Pictures, Scored, each_picture, pixels_of, read_each
from seston.runs.reasons import DOUBTFUL, REASONS, UNCLASSIFIED, UNFAMILIAR
from seston.runs.strangeness import overall
from seston.sources.pictures import Pixels, Reader

if TYPE_CHECKING:
    import pandas as pd

_TEACHERS_WEIGHT = 0.7
_LARGEST_KEPT_BYTES = 2**20


class Model:
    """Classify paths, arrays and PIL images, singly or many at once. Safe across threads."""

    def __init__(self, folder: Path, engine: Engine | None = None) -> None:
        self.folder, self.is_careful = folder, False
        self.card = card = ModelCard.read(folder)
        self._engine, self._exact = engine or load_engine(folder, card.graphs[0]), None
        self._close_call = card.graphs[0].close_call
        if not engine and card.graphs[1:]:
            self._exact = load_engine(folder, card.graphs[-1])
            if not self._passes_its_probes():
                say(f"On this processor {self.name}'s int8 graph errs, so its float one is used.")
                self._engine, self._exact = self._exact, None
        self._novelty = self.card.trust and Novelty(folder, self.card.trust.novelty)
        self._teacher = None
        if card.second_opinion:
            self._teacher = Model(folder / TEACHER)
            if self._teacher.card.identity != card.second_opinion.identity:
                raise SestonError(f"{folder / TEACHER} holds another model. Copy {folder} again.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process loads it from its folder, once."""
        return _reloaded, (self.folder.absolute(), self.card.identity, self.is_careful, __version__)

    def __repr__(self) -> str:
        return f"<seston model {self.folder}: {self.card.method}, {len(self.classes)} classes>"

    @property
    def pictures_per_task(self) -> int:
        return self._engine.pictures_per_task

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def classes(self) -> list[str]:
        return self.card.classes

    def careful(self) -> Self:
        """The same model, but it looks at doubtful pictures from more sides."""
        (careful := copy(self)).is_careful = True
        careful._teacher = self._teacher.careful() if self._teacher else None
        return careful

    def classify(self, images: Pictures, microns_per_pixel: float | None = None) -> pd.DataFrame:
        """A row per image, with the objects table's columns that come from the picture."""
        import pandas as pd

        names, scored = self._score_all(images, microns_per_pixel, features=False)
        guesses = [self.classes[index] for index in scored.probabilities.argmax(axis=1)]
        reasons = [REASONS[code] for code in self.reasons(scored)]
        return pd.DataFrame(
            {
                "object": names,
                "label": [UNCLASSIFIED if r else g for g, r in zip(guesses, reasons, strict=True)],
                "score": scored.probabilities.max(axis=1),
                "best_guess": guesses,
                "reason": reasons,
                "width_px": scored.shapes[:, 1],
                "height_px": scored.shapes[:, 0],
                "novelty": overall(scored.novelty),
                **dict(zip(self.card.extra_columns, scored.extras.T, strict=True)),
            }
        )

    __call__ = classify

    def probabilities(
        self, images: Pictures, microns_per_pixel: float | None = None
    ) -> pd.DataFrame:
        """A row per image, and a column of calibrated probabilities per class."""
        import pandas as pd

        names, scored = self._score_all(images, microns_per_pixel, features=False)
        return pd.DataFrame(scored.probabilities, index=names, columns=self.classes)

    def features(self, images: Pictures, microns_per_pixel: float | None = None) -> Floats:
        """A row per image of the values that the last layer sees."""
        return self._score_all(images, microns_per_pixel, features=True)[1].features

    def score(
        self,
        readers: Sequence[Reader],
        microns_per_pixel: float | None = None,
    ) -> Scored:
        """Read, prepare and run one batch on the calling thread."""
        preprocessing, microns = self.card.preprocessing, microns_per_pixel or np.nan
        prepared, read = read_each(readers, self._prepare)
        if not prepared:
            widths = len(self.classes), 0, len(self.card.extra_columns)
            odds, features, extras = (np.empty((0, width), np.float32) for width in widths)
            return replace(read, probabilities=odds, features=features, extras=extras)
        squares, kept = zip(*prepared, strict=True)
        inputs = np.stack(squares), preprocessing.sizes(read.shapes, microns)
        scores, features, extras = self._run(*inputs)
        if self._novelty:
            read.novelty[:] = self._novelty(features, *inputs)
        odds = self.card.calibration.probabilities(scores)
        if self._teacher and (opinion := self.card.second_opinion):
            rows = np.flatnonzero(odds.max(axis=1) < opinion.asked_below)
            if len(rows):
                theirs = self._teacher._opinion([kept[r] for r in rows], read.shapes[rows], microns)
                columns = self._teacher.card.columns(self.classes)
                odds[rows] = both_opinions(odds[rows], theirs[:, columns])
        return replace(read, probabilities=odds, features=features, extras=extras)

    def reasons(self, scored: Scored) -> NDArray[np.uint8]:
        """Why each picture is unclassified, as a place in `REASONS`. 0 is a label to believe."""
        reasons, odds = np.zeros(len(scored.hashes), np.uint8), scored.probabilities
        if trust := self.card.trust:
            least = np.take(trust.doubtful_below, odds.argmax(axis=1))
            reasons[odds.max(axis=1) < least] = DOUBTFUL
            reasons[overall(scored.novelty) > 1] = UNFAMILIAR
        return reasons

    def _prepare(self, pixels: Pixels) -> tuple[Pixels, Pixels]:
        """Its square, and what a teacher would need: few are asked about, so that can wait."""
        square = self.card.preprocessing.square(pixels)
        if not self._teacher:
            return square, square
        is_small = pixels.nbytes <= _LARGEST_KEPT_BYTES
        return square, pixels if is_small else self._teacher.card.preprocessing.square(pixels)

    def _opinion(self, kept: list[Pixels], shapes: NDArray[np.int32], microns: float) -> Floats:
        preprocessing = self.card.preprocessing
        squares = np.stack([preprocessing.square(pixels) for pixels in kept])
        scores = self._run(squares, preprocessing.sizes(shapes, microns)).scores
        return self.card.calibration.probabilities(scores)

    def _passes_its_probes(self) -> bool:
        """Whether int8 strays from its stored scores by less than those did from the float ones."""
        if not (probes := Probes.read(self.folder)):
            return False
        calibration = self.card.calibration
        rounding = np.sqrt(np.mean((probes.quick - probes.exact) ** 2)) / calibration.temperature
        return probes.gap(self._engine, probes.quick, calibration) <= float(rounding)

    def _run(self, squares: Pixels, sizes: Floats) -> Outputs:
        outputs = self._engine.run(squares, sizes)
        if self._exact:
            is_close = self.card.calibration.leads(outputs.scores) < self._close_call
            if is_close.any():
                exact = self._exact.run(squares[is_close], sizes[is_close])
                for rough, better in zip(outputs, exact, strict=True):
                    rough[is_close] = better
        if self.is_careful:
            engine = self._exact or self._engine
            outputs.scores[:] = reconsidered(self.card, engine, squares, sizes, outputs.scores)
        return outputs

    def _score_all(
        self, images: Pictures, microns_per_pixel: float | None, features: bool
    ) -> tuple[list[str], Scored]:
        listed = list(each_picture(images))
        names = [
            os.fspath(image) if isinstance(image, str | os.PathLike) else str(position)
            for position, image in enumerate(listed)
        ]
        readers = (partial(pixels_of, image) for image in listed)
        batches = list(batched(readers, self.pictures_per_task)) or [()]
        work = partial(self.score, microns_per_pixel=microns_per_pixel)
        results: list[Scored] = []
        for result in ordered_map(work, batches):
            for position, reason in result.unreadable.items():
                name = names[len(results) * self.pictures_per_task + position]
                raise SestonError(f"Image {name} cannot be read: {reason}.")
            results.append(
                result if features else replace(result, features=np.empty(0, np.float32))
            )
        return names, Scored(
            np.concatenate([result.probabilities for result in results]),
            np.concatenate([result.features for result in results]),
            np.concatenate([result.extras for result in results]),
            np.concatenate([result.novelty for result in results]),
            np.concatenate([result.shapes for result in results]),
            np.concatenate([result.hashes for result in results]),
            {},
        )


@lru_cache(2)
def _reloaded(folder: Path, identity: str, is_careful: bool, version: str) -> Model:
    if version != __version__:
        raise SestonError(f"A worker has seston {__version__}. Install {version} on all.")
    if (model := Model(folder)).card.identity != identity:
        raise SestonError(f"A worker finds another model at {folder}. Share one folder among all.")
    return model.careful() if is_careful else model


def both_opinions(student: Floats, teacher: Floats) -> Floats:
    """A weighted geometric mean of their probabilities."""
    odds = student ** (1 - _TEACHERS_WEIGHT) * teacher**_TEACHERS_WEIGHT + 1e-30
    return odds / odds.sum(axis=1, keepdims=True)
