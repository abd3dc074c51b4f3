"""The training loop that every method shares."""

import ctypes
import math
import platform
import time

import numpy as np
import torch
from accelerate import Accelerator
from numpy.typing import NDArray
from torch.nn import functional

from seston.common.errors import SestonError
from seston.common.progress import progress
from seston.datasets.copies import Indices
from seston.networks.base import Network, as_images
from seston.training.augment import augment
from seston.training.budget import Schedule
from seston.training.examples import Examples
from seston.training.optimiser import freeze_early_layers, make_optimiser, set_learning_rate
from seston.training.recipe import Settings
from seston.training.sampler import Sampler

_SIZE_JITTER = 0.05


class Trainer:
    def __init__(
        self,
        network: Network,
        settings: Settings,
        examples: Examples,
        rows: Indices,
        labels: Indices,
        seed: int,
    ) -> None:
        """`rows` are the training examples, and `labels` their classes."""
        _keep_freed_memory()
        freeze_early_layers(network, settings.frozen)
        self._settings = settings
        self._examples = examples
        self._rows = rows
        self._labels = labels
        self._seed = seed
        self._sampler = Sampler(labels, settings)
        self._accelerator = Accelerator()
        self._network = network.to(self._accelerator.device, memory_format=torch.channels_last)
        self._prepared, self._optimiser = self._accelerator.prepare(
            network, make_optimiser(network, settings)
        )

    def fit(self, schedule: Schedule) -> None:
        """Train in place, and leave the network on the processor, ready to export."""
        self._network.train()
        started = time.monotonic() - schedule.elapsed
        with progress("Training", 1) as advance:
            while (done := schedule.done) < 1:
                self._step(schedule.step, done)
                schedule.step += 1
                schedule.elapsed = time.monotonic() - started
                advance(schedule.done - done)
        self._network.eval().to("cpu")

    def _step(self, step: int, done: float) -> float:
        # Seeding each step afresh makes it independent of how the run got here.
        random = np.random.default_rng([self._seed, step])
        torch.manual_seed(int(random.integers(2**63)))
        batch = self._sampler.next_batch(random)
        labels = torch.from_numpy(self._labels[batch]).to(self._accelerator.device)
        scores = self._prepared(*self._inputs(batch, random)).scores
        loss = functional.cross_entropy(
            scores, labels, label_smoothing=self._settings.label_smoothing
        )
        if not math.isfinite(loss.item()):
            raise SestonError(
                f"The loss became {loss.item()} at step {step + 1}, so training stopped. "
                f"The usual cause is a learning_rate ({self._settings.learning_rate:g}) too high."
            )
        set_learning_rate(self._optimiser, self._settings, done)
        self._optimiser.zero_grad()
        self._accelerator.backward(loss)
        self._optimiser.step()
        right = scores.detach().softmax(dim=1).gather(1, labels[:, None])
        self._sampler.observe(batch, right[:, 0].float().cpu().numpy())
        return loss.item()

    def _inputs(
        self, batch: NDArray[np.int64], random: np.random.Generator
    ) -> tuple[torch.Tensor, torch.Tensor]:
        settings, rows = self._settings, self._rows[batch]
        squares = np.stack(
            [augment(self._examples.squares[row], settings, random) for row in rows]
        )
        jitter = random.normal(0, _SIZE_JITTER, (len(rows), 1)).astype(np.float32)
        device = self._accelerator.device
        return (
            as_images(torch.from_numpy(squares).to(device)),
            torch.from_numpy(self._examples.sizes[rows] + jitter).to(device),
        )


def _keep_freed_memory() -> None:
    """glibc hands each step's activations back to the system, and fetching them again is slow."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 2**31 - 1)
        libc.mallopt(mmap_threshold, 2**30)
