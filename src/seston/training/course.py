"""What the loop asks of a task, and a classifier's answer to it."""

from typing import Protocol

import numpy as np
import torch
from scipy.special import log_softmax
from sklearn.metrics import f1_score, matthews_corrcoef
from torch import Tensor, nn
from torch.nn import functional

from seston.common.progress import quietly
from seston.networks.base import Network
from seston.training.batches import Batch, Lesson
from seston.training.distil import blend_with_teacher
from seston.training.recipe import Settings
from seston.training.sampler import Sampler


class Course(Protocol):
    def begin(self, network: Network, device: torch.device) -> None: ...

    def loss(
        self, network: nn.Module, random: np.random.Generator
    ) -> tuple[Tensor, dict[str, float]]:
        """For one step's batch, with any other scores to go in the history."""

    def validate(self, network: Network) -> dict[str, float]: ...

    def state(self) -> dict[str, Tensor]: ...

    def restore(self, state: dict[str, Tensor]) -> None: ...


class ClassCourse:
    def __init__(self, training: Lesson, validation: Lesson, settings: Settings) -> None:
        self._training, self._validation, self._settings = training, validation, settings
        self._sampler = Sampler(training.labels, settings)

    def begin(self, network: Network, device: torch.device) -> None:
        self._device = device
        if self._settings.cache:
            self._training.cache_features(network, device)

    def loss(
        self, network: nn.Module, random: np.random.Generator
    ) -> tuple[Tensor, dict[str, float]]:
        settings, picks = self._settings, self._sampler.next_batch(random)
        batch = self._training.draw(picks, settings, random, self._device)
        batch = self._with_more(batch, random)
        scores = network(batch.inputs, batch.sizes, is_encoded=settings.cache).scores.float()
        losses = functional.cross_entropy(
            scores, batch.labels, label_smoothing=settings.label_smoothing, reduction="none"
        )
        if batch.teacher is not None:
            losses = blend_with_teacher(losses, scores, batch.teacher)
        scores, labels = scores[: len(picks)], batch.labels[: len(picks)]
        right = scores.detach().softmax(dim=1).gather(1, labels[:, None])
        self._sampler.observe(picks, right[:, 0].float().cpu().numpy())
        accuracy = (scores.argmax(dim=1) == labels).float().mean()
        return losses.mean(), {"accuracy": accuracy.item()}

    def validate(self, network: Network) -> dict[str, float]:
        if not len(labels := self._validation.labels):
            return {}
        scores = self._validation.scores(network, self._device)
        guesses = scores.argmax(axis=1)
        with quietly():
            return {
                "val_loss": -log_softmax(scores, axis=1)[np.arange(len(labels)), labels].mean(),
                "val_accuracy": np.mean(guesses == labels),
                "val_macro_f1": f1_score(labels, guesses, average="macro"),
                "val_mcc": matthews_corrcoef(labels, guesses),
            }

    def state(self) -> dict[str, Tensor]:
        return {name: torch.from_numpy(getattr(self._sampler, name)) for name in ("doubt", "queue")}

    def restore(self, state: dict[str, Tensor]) -> None:
        self._sampler.doubt, self._sampler.queue = state["doubt"].numpy(), state["queue"].numpy()

    def _with_more(self, batch: Batch, random: np.random.Generator) -> Batch:
        return batch
