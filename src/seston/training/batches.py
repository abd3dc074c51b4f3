"""Serve a network's inputs: augmented pictures, or features that were computed once."""

import tempfile
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from seston.common.errors import SestonError
from seston.common.progress import progress
from seston.datasets.copies import Indices
from seston.inference.engine import Floats
from seston.networks.base import Network, as_images
from seston.training.augment import augment
from seston.training.examples import Examples
from seston.training.recipe import Settings

_SIZE_JITTER = 0.05
_PLAIN_BATCH = 16


class Batch(NamedTuple):
    inputs: Tensor
    sizes: Tensor
    labels: Tensor
    teacher: Tensor | None

    def followed_by(self, other: Batch) -> Batch:
        """No teacher was asked about the other's images."""
        teacher = self.teacher
        if teacher is not None:
            teacher = torch.cat(
                [teacher, teacher.new_full((len(other.labels), teacher.shape[1]), np.nan)]
            )
        inputs, sizes, labels = map(torch.cat, zip(self[:3], other[:3], strict=True))
        return Batch(inputs, sizes, labels, teacher)


@dataclass
class Lesson:
    """Some of the examples, with what is to be learnt from each."""

    examples: Examples
    rows: Indices
    labels: Indices
    teacher: Floats | None = None
    """A teacher's probabilities, with a row of NaN where it was not asked."""
    encoded: Floats | None = None

    def draw(
        self,
        picks: NDArray[np.int64],
        settings: Settings,
        random: np.random.Generator,
        device: torch.device,
    ) -> Batch:
        rows = self.rows[picks]
        if self.encoded is None:
            squares = [augment(self.examples.squares[row], settings, random) for row in rows]
            inputs = as_images(torch.from_numpy(np.stack(squares)).to(device))
        else:
            inputs = torch.tensor(self.encoded[picks], device=device)
        jitter = random.normal(0, _SIZE_JITTER, (len(rows), 1)).astype(np.float32)
        return Batch(
            inputs,
            torch.from_numpy(self.examples.sizes[rows] + jitter).to(device),
            torch.from_numpy(self.labels[picks]).to(device),
            None if self.teacher is None else torch.from_numpy(self.teacher[picks]).to(device),
        )

    @torch.no_grad()
    def cache_features(self, network: Network, device: torch.device) -> None:
        network.eval()
        with (
            tempfile.TemporaryFile() as cache,
            progress("Encoding images", len(self.rows)) as advance,
        ):
            for rows in self.plain_batches():
                encoded = network.encode(self._images(rows, device)).cpu().numpy()
                cache.write(encoded.tobytes())
                advance(len(rows))
            cache.flush()
            shape = len(self.rows), *encoded.shape[1:]
            self.encoded = np.memmap(cache, np.float32, "r", shape=shape)

    @torch.no_grad()
    def scores(self, network: Network, device: torch.device) -> Floats:
        network.eval()
        scores = [
            network(
                self._images(rows, device), torch.from_numpy(self.examples.sizes[rows]).to(device)
            ).scores
            for rows in self.plain_batches()
        ]
        return torch.cat(scores).float().cpu().numpy() if scores else np.empty(0, np.float32)

    def plain_batches(self) -> list[Indices]:
        return [self.rows[at : at + _PLAIN_BATCH] for at in range(0, len(self.rows), _PLAIN_BATCH)]

    def _images(self, rows: Indices, device: torch.device) -> Tensor:
        return as_images(torch.from_numpy(self.examples.squares[rows]).to(device))


def check_cacheable(network: Network, settings: Settings) -> None:
    side = settings.input_size
    if network.eval().encode(torch.zeros(1, 3, side, side)).requires_grad:
        raise SestonError(
            "Cached features cannot train anything that comes before them, such as an encoder or "
            "input attention. Set cache = false, or freeze those parts or switch them off."
        )
