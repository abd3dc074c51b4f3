"""A detector's steps: squares cut at random from the scenes, mostly around an object."""

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from seston.datasets.boxes.boxed import Boxes
from seston.datasets.copies import Indices
from seston.detection.boxes import areas
from seston.detection.detector import BACKGROUND
from seston.networks.base import Network, as_images
from seston.sources.pictures import Pixels
from seston.training.augment import random_view, relight
from seston.training.detector.scenes import Scenes
from seston.training.recipe import Settings

_SHARE_AROUND_AN_OBJECT = 0.8
_LEAST_SHARE_IN_VIEW = 0.25
_MOST_VALIDATION_SQUARES = 32


class BoxCourse:
    def __init__(
        self, scenes: Scenes, train: Indices, val: Indices, settings: Settings, side: int
    ) -> None:
        self._scenes, self._settings, self._side = scenes, settings, side
        self._train, self._val = train, val
        counts = np.array([len(scenes.boxes[row]) for row in train])
        self._owners = np.repeat(train, counts)
        self._objects = np.concatenate([scenes.boxes[row] for row in train])
        classes = self._objects[:, 0].astype(int)
        # A square around one fish of a shoal shows its neighbours too.
        odds = np.bincount(classes)[classes] ** -settings.balance / np.sqrt(
            np.repeat(counts, counts)
        )
        self._odds = odds / odds.sum()

    def begin(self, network: Network, device: torch.device) -> None:
        self._device = device

    def loss(
        self, network: nn.Module, random: np.random.Generator
    ) -> tuple[Tensor, dict[str, float]]:
        squares = []
        for _ in range(self._settings.batch_size):
            if random.random() < _SHARE_AROUND_AN_OBJECT:
                at = random.choice(len(self._odds), p=self._odds)
                centre = self._objects[at, 1:].reshape(2, 2).mean(axis=0)
                squares.append(self._square(int(self._owners[at]), centre, random))
            else:
                squares.append(self._square(random.choice(self._train), None, random))
        return self._loss(network, squares), {}

    @torch.no_grad()
    def validate(self, network: Network) -> dict[str, float]:
        random = np.random.default_rng(0)
        rows = random.permutation(self._val)[:_MOST_VALIDATION_SQUARES]
        squares = [self._square(row, None, random) for row in rows]
        return {"val_loss": self._loss(network.eval(), squares).item()} if squares else {}

    def state(self) -> dict[str, Tensor]:
        return {}

    def restore(self, state: dict[str, Tensor]) -> None:
        """Each step depends on its seed alone."""

    def _loss(self, network: nn.Module, squares: list[tuple[Pixels, Boxes]]) -> Tensor:
        images = as_images(torch.from_numpy(np.stack([s for s, _ in squares])).to(self._device))
        return network(images, [torch.from_numpy(boxes).to(self._device) for _, boxes in squares])

    def _square(
        self, row: int, centre: np.ndarray | None, random: np.random.Generator
    ) -> tuple[Pixels, Boxes]:
        picture, boxes = self._scenes.pictures[row], self._scenes.boxes[row]
        settings = self._settings
        size = np.array(picture.shape[1::-1])
        zoom = (1 + settings.zoom) ** random.uniform(-1, 1)
        window = self._side / zoom
        centre = random.random(2) * size if centre is None else centre
        start = centre - window * random.uniform(0.15, 0.85, 2)
        start = start.clip(np.minimum(0, size - window), np.maximum(0, size - window))
        linear = zoom * random_view(settings, random)
        shift = self._side / 2 - linear @ (start + window / 2)
        # OpenCV measures from the centres of pixels, and boxes from their corners.
        to_square = np.column_stack([linear, shift + linear @ [0.5, 0.5] - 0.5])
        square = cv2.warpAffine(picture, to_square, (self._side,) * 2, borderValue=BACKGROUND)
        corners = np.sort(boxes[:, 1:].reshape(-1, 2, 2) @ linear.T + shift, axis=1).reshape(-1, 4)
        seen = corners.clip(0, self._side)
        is_seen = areas(seen) > _LEAST_SHARE_IN_VIEW * np.minimum(areas(corners), self._side**2)
        kept = np.column_stack([boxes[:, 0], seen])[is_seen].astype(np.float32)
        return relight(square, settings, random), kept
