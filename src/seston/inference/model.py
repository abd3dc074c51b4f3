"""A trained model, loaded for use."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from seston import __version__
from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.parallel import Item, batched, ordered_map
from seston.common.progress import say
from seston.inference.card import ModelCard
from seston.inference.careful import reconsidered
from seston.inference.engine import Engine, Floats, Outputs, load_engine
from seston.inference.novelty import Novelty
from seston.inference.probes import Probes
from seston.runs.reasons import DOUBTFUL, REASONS, UNCLASSIFIED, UNFAMILIAR
from seston.runs.strangeness import overall
from seston.sources import pictures
from seston.sources.pictures import Pixels, UnreadablePicture

if TYPE_CHECKING:
    import pandas as pd

Picture = PathLike | NDArray[Any] | Image.Image
Pictures = Picture | Iterable[Picture]


@dataclass(frozen=True)
class Scored:
    """The outcome for one batch. The arrays have a row for each readable picture."""

    probabilities: Floats
    features: Floats
    extras: Floats
    novelty: Floats
    """By features and by optics. NaN if the model cannot tell."""
    shapes: NDArray[np.int32]
    hashes: NDArray[np.uint64]
    unreadable: dict[int, str]
    """The reason, by position in the batch."""

    def readable(self, batch: Sequence[Item]) -> list[Item]:
        return [item for position, item in enumerate(batch) if position not in self.unreadable]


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
        return careful

    def classify(self, images: Pictures, microns_per_pixel: float | None = None) -> "pd.DataFrame":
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
    ) -> "pd.DataFrame":
        """A row per image, and a column of calibrated probabilities per class."""
        import pandas as pd

        names, scored = self._score_all(images, microns_per_pixel, features=False)
        return pd.DataFrame(scored.probabilities, index=names, columns=self.classes)

    def features(self, images: Pictures, microns_per_pixel: float | None = None) -> Floats:
        """A row per image of the values that the last layer sees."""
        return self._score_all(images, microns_per_pixel, features=True)[1].features

    def score(
        self,
        readers: Sequence[Callable[[], Pixels]],
        microns_per_pixel: float | None = None,
    ) -> Scored:
        """Read, prepare and run one batch on the calling thread."""
        preprocessing = self.card.preprocessing
        squares, read = read_each(readers, preprocessing.square)
        widths = len(self.classes), 0, len(self.card.extra_columns)
        outputs = Outputs(*(np.empty((0, width), np.float32) for width in widths))
        if squares:
            inputs = (
                np.stack(squares),
                preprocessing.sizes(read.shapes, microns_per_pixel or np.nan),
            )
            outputs = self._run(*inputs)
            if self._novelty:
                read.novelty[:] = self._novelty(outputs.features, *inputs)
        probabilities = self.card.calibration.probabilities(outputs.scores)
        return replace(
            read, probabilities=probabilities, features=outputs.features, extras=outputs.extras
        )

    def reasons(self, scored: Scored) -> NDArray[np.uint8]:
        """Why each picture is unclassified, as a place in `REASONS`. 0 is a label to believe."""
        reasons, odds = np.zeros(len(scored.hashes), np.uint8), scored.probabilities
        if trust := self.card.trust:
            reasons[odds.max(axis=1) < np.take(trust.doubtful_below, odds.argmax(axis=1))] = (
                DOUBTFUL
            )
            reasons[overall(scored.novelty) > 1] = UNFAMILIAR
        return reasons

    def _passes_its_probes(self) -> bool:
        """Whether int8 strays from its stored scores by less than those did from the float ones."""
        if not (probes := Probes.read(self.folder)):
            return False
        calibration = self.card.calibration
        rounding = np.sqrt(np.mean((probes.quick - probes.exact) ** 2)) / calibration.temperature
        return probes.gap(self._engine, probes.quick, calibration) <= rounding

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
        batches = list(
            batched((partial(pixels_of, i) for i in listed), self.pictures_per_task)
        ) or [[]]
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


def read_each(
    readers: Sequence[Callable[[], Pixels]], prepare: Callable[[Pixels], Pixels]
) -> tuple[list[Pixels], Scored]:
    """The readable pictures, prepared, and an outcome that as yet has no scores."""
    prepared, shapes, hashes, unreadable = [], [], [], {}
    for position, read in enumerate(readers):
        try:
            pixels = read()
        except UnreadablePicture as error:
            unreadable[position] = str(error)
            continue
        prepared.append(prepare(pixels))
        shapes.append(pixels.shape[:2])
        hashes.append(pictures.picture_hash(pixels))
    nothing, sides = np.empty(0, np.float32), np.array(shapes, np.int32).reshape(-1, 2)
    novelty = np.full((len(shapes), 2), np.nan, np.float32)
    return prepared, Scored(
        nothing, nothing, nothing, novelty, sides, np.array(hashes, np.uint64), unreadable
    )


@lru_cache(2)
def _reloaded(folder: Path, identity: str, is_careful: bool, version: str) -> Model:
    if version != __version__:
        raise SestonError(f"A worker has seston {__version__}. Install {version} on all.")
    if (model := Model(folder)).card.identity != identity:
        raise SestonError(f"A worker finds another model at {folder}. Share one folder among all.")
    return model.careful() if is_careful else model


def load(model: PathLike | Model) -> Model:
    return model if isinstance(model, Model) else Model(Path(model))


def each_picture(images: Pictures) -> Iterator[Picture]:
    if isinstance(images, np.ndarray):
        is_stack = images.ndim == 4 or (images.ndim == 3 and images.shape[2] > 4)
        yield from images if is_stack or images.dtype.kind in "OU" else [images]
    elif isinstance(images, str | os.PathLike | Image.Image):
        yield images
    else:
        yield from images


def pixels_of(image: Picture) -> Pixels:
    if isinstance(image, np.ndarray):
        return pictures.from_array(image)
    if not isinstance(image, Image.Image):
        return pictures.read_picture(os.fspath(image))
    try:
        return pictures.from_pillow(image)
    except OSError as error:
        raise UnreadablePicture(f"it is cut off or damaged ({error})") from error
