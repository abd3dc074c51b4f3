"""Choose which training images a step sees."""

import numpy as np
from numpy.typing import NDArray

from seston.training.recipe import Settings

_LEARNT_BELOW_DOUBT = 0.1


class Sampler:
    """Draws rare classes more often, and images that the network already gets right less often.

    Most of a plankton set is easy images of a few classes. On a tight budget, skipping them
    is worth more than any other single choice.
    """

    def __init__(self, labels: NDArray[np.intp], settings: Settings) -> None:
        self._settings = settings
        self._class_weights = np.bincount(labels)[labels] ** -settings.balance
        self.batch_size = max(2, min(settings.batch_size, len(labels)))
        self.doubt = np.ones(len(labels), np.float32)
        self.queue = np.empty(0, np.int64)

    def next_batch(self, random: np.random.Generator) -> NDArray[np.int64]:
        size = self.batch_size
        while len(self.queue) < size:
            self.queue = np.concatenate([self.queue, self._one_pass(random)])
        batch, self.queue = self.queue[:size], self.queue[size:]
        return batch

    def observe(self, batch: NDArray[np.int64], true_class_scores: NDArray[np.float32]) -> None:
        self.doubt[batch] = 1 - true_class_scores - self._settings.label_smoothing

    def _one_pass(self, random: np.random.Generator) -> NDArray[np.int64]:
        interest = np.clip(self.doubt / _LEARNT_BELOW_DOUBT, self._settings.easy_share, 1)
        repeats = interest * self._class_weights / self._class_weights.mean()
        whole = np.floor(repeats + random.random(len(repeats))).astype(int)
        return random.permutation(np.repeat(np.arange(len(whole)), whole))
