"""From a set with boxes to the contents of a detector's folder."""

import math
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch

from seston import __version__
from seston.common.progress import say
from seston.datasets.boxes.boxed import Annotated, BoxedSet
from seston.datasets.splits import Split, random_part
from seston.detection.detector import GRID, padded
from seston.inference.card import (
    FLOAT_GRAPH,
    HISTORY,
    WEIGHTS,
    Calibration,
    DetectorSettings,
    Graph,
    ModelCard,
)
from seston.inference.preprocess import Preprocessing
from seston.networks.detector import DetectorNetwork, DetectorOptions
from seston.training.checkpoint import Checkpoint, write_tensors
from seston.training.deploy import cost
from seston.training.detector.course import BoxCourse
from seston.training.detector.scenes import Scenes
from seston.training.loop import Trainer
from seston.training.machine import prepare_processor
from seston.training.onnx_export import export_detector
from seston.training.pipeline import Request

_SMALL_OBJECT_PIXELS = 12
"""Images are shrunk until a tenth of the objects are smaller than this."""

_GROWTH_WITH_TIME = 0.12
"""The power of the seconds for each image, past one, by which the size grows."""

_SECONDS_TO_EXPORT = 12
_SECONDS_PER_MILLION_PIXELS = 0.15
_MOST_SHARE_FOR_SCORING = 0.1
_LEAST_STEPS, _STEPS_PER_BOX = (300, 3000), 8
"""A few boxes that are shown too often are learnt by heart, sloppy edges and all."""


class DetectorTraining:
    def __init__(self, request: Request, boxed: BoxedSet, model: Path, overwrite: bool) -> None:
        prepare_processor()
        self._request, self._boxed = request, boxed
        self.checkpoint = Checkpoint(model, request.identity(), overwrite)
        self._choices = _choose_size(
            request.recipe.settings.input_sizes, boxed, request.budget.seconds
        )
        self.recipe = request.recipe.changed(**self._choices)
        torch.manual_seed(request.seed)
        self._network = cast(DetectorNetwork, self.recipe.build(boxed.classes, {}))

    def learn(self, scenes: Scenes, split: Split) -> None:
        self._scenes, self._split = scenes, split
        content = [
            scenes.hashes.tobytes(),
            self._boxed.stamp().encode(),
            *map(str.encode, split.parts),
        ]
        self.checkpoint.require_same("images", b"".join(content))
        settings, budget, train = self.recipe.settings, self._request.budget, split.rows("train")
        options = cast(DetectorOptions, self.recipe.options)
        side = min(options.crop_size, GRID * math.ceil(settings.input_size / GRID))
        pixels = np.mean([picture.size / 3 for picture in scenes.pictures])
        each = _SECONDS_PER_MILLION_PIXELS * pixels / 1e6
        self.time_to_score = (
            None
            if budget.seconds is None
            else max(50, int(_MOST_SHARE_FOR_SCORING * budget.seconds / each / 2))
        )
        scored = sum(len(random_part(split.rows(p), self.time_to_score)) for p in ("val", "test"))
        squares = settings.epochs * len(train) * max(1, pixels / side**2)
        boxes = sum(len(scenes.boxes[row]) for row in train)
        least = np.clip(_STEPS_PER_BOX * boxes, *_LEAST_STEPS) * settings.timed
        steps = max(math.ceil(squares / settings.batch_size), int(least))
        say(
            f"Training a detector on {len(train):,} images with "
            f"{boxes:,} boxes, at {settings.input_size} px."
        )
        course = BoxCourse(scenes, train, split.rows("val"), settings, side)
        trainer = Trainer(self._network, settings, course, self._request.seed, self._request.team)
        self._steps = trainer.fit(
            budget, steps, _SECONDS_TO_EXPORT + each * scored, self.checkpoint, {}
        )
        self._history = trainer.history

    def write(self, folder: Path) -> ModelCard:
        """Write the weights, graph and history. The card's threshold is yet to be chosen."""
        scenes, split, side = self._scenes, self._split, self.recipe.settings.input_size
        self._history.write(folder / HISTORY)
        write_tensors(self._network.state_dict(), folder / WEIGHTS)
        deployed = self._network.deployed()
        export_detector(deployed, folder / FLOAT_GRAPH, padded(scenes.pictures[0][:512, :512]))
        classes = np.concatenate([scenes.boxes[row][:, 0] for row in split.rows("train")])
        square = padded(np.zeros((side, side, 3), np.uint8))
        story = {
            "split": split.kind,
            "split_statement": split.statement,
            "steps": self._steps,
            "seed": self._request.seed,
            "chosen_for_the_data": self._choices,
        }
        return ModelCard(
            seston_version=__version__,
            task="detect",
            method=self.recipe.method,
            classes=self._boxed.classes,
            training_counts=np.bincount(
                classes.astype(int), minlength=len(self._boxed.classes)
            ).tolist(),
            preprocessing=Preprocessing(input_size=side),
            calibration=Calibration(temperature=1, offsets=[]),
            detection=DetectorSettings(training_side=scenes.usual_side),
            graphs=[Graph.of(folder / FLOAT_GRAPH, 1)],
            recipe=self.recipe.as_dict(),
            training=story | cost(deployed, torch.from_numpy(square)[None]),
        )


def _choose_size(sizes: list[int], boxed: BoxedSet, seconds: float | None) -> dict[str, Any]:
    """The smallest long side at which the small objects can still be seen."""
    if not sizes:
        return {}
    rows = random_part(np.flatnonzero([len(boxes) for boxes in boxed.boxes]), 300)
    shapes = np.array([Annotated(Path(boxed.files[row])).size for row in rows])
    shares = [
        np.sqrt((boxed.boxes[row][:, 3:] - boxed.boxes[row][:, 1:3]).prod(axis=1) * shape.prod())
        / shape.max()
        for row, shape in zip(rows, shapes, strict=True)
    ]
    wanted = (
        _SMALL_OBJECT_PIXELS
        * max(1, (seconds or 0) / len(boxed)) ** _GROWTH_WITH_TIME
        / np.quantile(np.concatenate(shares), 0.1)
    )
    wanted = min(wanted, np.median(shapes.max(axis=1)))
    return {"input_size": min(sizes, key=lambda size: abs(math.log(size / wanted)))}
