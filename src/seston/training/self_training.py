"""Learn from unlabelled pictures too: a changed picture should get the label of the plain one."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from seston.common.errors import SestonError
from seston.datasets.labelled_set import LabelledSet
from seston.inference.preprocess import Preprocessing
from seston.networks.base import Network
from seston.sources.sample import Sample
from seston.training.batches import Batch, Lesson
from seston.training.course import ClassCourse
from seston.training.examples import load_examples
from seston.training.recipe import Settings

MOST_PICTURES = 50_000

_UNLABELLED_PER_LABELLED = 2
_SURE_FROM = 0.7
_MOST_GROWTH = 1.25


def unlabelled_set(samples: list[Sample]) -> LabelledSet:
    """A random part of the samples' pictures."""
    samples = [sample for sample in samples if sample.is_countable]
    share, random = MOST_PICTURES / max(1, sum(map(len, samples))), np.random.default_rng(0)
    chosen = [(s, item) for s in samples for item in s.objects() if random.random() < share]
    if not chosen:
        raise SestonError("The input to --unlabelled has no pictures that can be read.")
    table = pd.DataFrame({"path": [f"{sample.name}/{item.name}" for sample, item in chosen]})
    microns = [sample.facts.microns_per_pixel or np.nan for sample, _ in chosen]
    return LabelledSet("--unlabelled", table, [item.read for _, item in chosen], [], microns, [])


@contextmanager
def unlabelled_lesson(
    pictures: LabelledSet, preprocessing: Preprocessing, known: Collection[int], scratch: Path
) -> Iterator[Lesson]:
    """Without the `known` pictures, since held-out ones must stay unseen."""
    with load_examples(pictures, preprocessing, scratch) as examples:
        rows = np.flatnonzero(~np.isin(examples.hashes, np.fromiter(known, np.uint64)))
        if not len(rows):
            raise SestonError("Every picture in --unlabelled is in the labelled set. Give others.")
        yield Lesson(examples, rows, np.zeros_like(rows))


class SelfTrainingCourse(ClassCourse):
    """As in FixMatch (Sohn and others, 2020), but each picture's guesses are averaged over time."""

    def __init__(
        self, training: Lesson, validation: Lesson, unlabelled: Lesson, settings: Settings
    ) -> None:
        labelled = max(2, settings.batch_size // (1 + _UNLABELLED_PER_LABELLED))
        super().__init__(training, validation, settings.model_copy(update={"batch_size": labelled}))
        self._unlabelled = unlabelled

    def begin(self, network: Network, device: torch.device) -> None:
        super().begin(network, device)
        self._network = network
        if self._settings.cache:
            self._unlabelled.cache_features(network, device)
        self._guesses = torch.tensor(self._unlabelled.scores(network, device)).softmax(dim=1)
        self._first_labels = self._guesses.argmax(dim=1)
        self._most = _MOST_GROWTH * (self._class_sizes() + 1)

    def state(self) -> dict[str, Tensor]:
        return super().state() | {"guesses": self._guesses}

    def restore(self, state: dict[str, Tensor]) -> None:
        super().restore(state)
        self._guesses = state["guesses"]

    def _with_more(self, batch: Batch, random: np.random.Generator) -> Batch:
        lesson, settings = self._unlabelled, self._settings
        wanted = _UNLABELLED_PER_LABELLED * settings.batch_size
        picks = random.integers(len(lesson.rows), size=3 * wanted // 2)
        guesses = self._guessed(picks, random)
        # Always as many, since each new shape of batch costs the convolutions a slow first call.
        sureness, labels = guesses.max(dim=1)
        # Left alone, a class can feed on its own mistakes until it has swallowed another.
        is_overgrown = (self._class_sizes() > self._most)[labels]
        labels = labels.where(~is_overgrown, self._first_labels[picks.tolist()])
        best = sureness.topk(wanted).indices
        more = lesson.draw(picks[best.numpy()], settings, random, self._device)
        labels = labels[best].where(sureness[best] > _SURE_FROM, -100).to(self._device)
        return batch.followed_by(more._replace(labels=labels))

    def _class_sizes(self) -> Tensor:
        return self._guesses.argmax(dim=1).bincount(minlength=self._guesses.shape[1])

    @torch.no_grad()
    def _guessed(self, picks: np.ndarray, random: np.random.Generator) -> Tensor:
        plain = self._unlabelled.draw(picks, self._settings.only_turning(), random, self._device)
        network = self._network.eval()
        scores = network(plain.inputs, plain.sizes, is_encoded=self._settings.cache).scores
        network.train()
        guesses = scores.float().softmax(dim=1).cpu() + self._guesses[picks]
        self._guesses[picks] = guesses = guesses / guesses.sum(dim=1, keepdim=True)
        return guesses
