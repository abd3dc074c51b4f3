"""Build the graph that measures novelty, from some training pictures and the validation set."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seston.datasets.copies import Indices
from seston.inference.engine import Floats
from seston.training.onnx_export import trace

_MOST_DIRECTIONS = 192
_PICTURES_PER_DIRECTION = 8
_MOST_OPTICS = 1000

_FAMILIAR_SHARES = 0.98, 0.99
"""Of validation pictures, by features and by optics."""
_OPTICS_MARGIN = 1.5
_MARGIN_PICTURES = 20
"""A limit from this few pictures is doubled, since they may well miss the odd ones."""


class Described(NamedTuple):
    features: Floats
    optics: Floats
    labels: Indices


class _Distances(nn.Module):
    """To the nearest remembered picture."""

    def __init__(self, known: Described) -> None:
        super().__init__()
        features = _evened(torch.tensor(known.features))
        self.centre = features.mean(dim=0)
        self.projection = _whitening(features - self.centre, torch.tensor(known.labels))
        self.known = functional.normalize((features - self.centre) @ self.projection).T.contiguous()

        optics = torch.tensor(known.optics[:: 1 + len(known.optics) // _MOST_OPTICS])
        self.optics_centre = optics.mean(dim=0)
        self.optics_scale = optics.std(dim=0) + 0.05
        self.optics = ((optics - self.optics_centre) / self.optics_scale).T.contiguous()
        self.usual, self.room = torch.zeros(2), torch.ones(2)

    def forward(self, features: Tensor, optics: Tensor) -> Tensor:
        directions = functional.normalize((_evened(features) - self.centre) @ self.projection)
        unlike = 1 - (directions @ self.known).amax(dim=1)
        optics = (optics - self.optics_centre) / self.optics_scale
        nearest = (self.optics.square().sum(dim=0) - 2 * optics @ self.optics).amin(dim=1)
        apart = (nearest + optics.square().sum(dim=1)).relu().sqrt()
        return (torch.stack([unlike, apart], dim=1) - self.usual) / self.room


def write_novelty(path: Path, known: Described, validation: Described) -> None:
    graph = _Distances(known)
    inputs = torch.tensor(validation.features), torch.tensor(validation.optics)
    distances = graph(*inputs)
    graph.usual = distances.median(dim=0).values
    limits = distances.quantile(torch.tensor(_FAMILIAR_SHARES), dim=0).diagonal()
    margins = torch.tensor([1, _OPTICS_MARGIN]) * (1 + _MARGIN_PICTURES / len(distances))
    graph.room = (limits - graph.usual) * margins + 1e-3
    axes = {name: {0: "batch"} for name in ("features", "optics", "novelty")}
    trace(graph, (inputs[0][:2], inputs[1][:2]), path, axes)


def _evened(features: Tensor) -> Tensor:
    """A root keeps a few strong features from drowning the rest."""
    return features.sign() * features.abs() ** (1 / 3)


def _whitening(centred: Tensor, labels: Tensor) -> Tensor:
    """The main directions, scaled so that a class spreads alike along each."""
    count = int(np.clip(len(centred) // _PICTURES_PER_DIRECTION, 2, _MOST_DIRECTIONS))
    main = torch.linalg.eigh((centred.T @ centred).double())[1][:, -count:].float()
    members = functional.one_hot(labels).float()
    means = members.T @ centred / members.sum(dim=0).clamp(min=1)[:, None]
    within = (centred - means[labels]) @ main
    variances, axes = torch.linalg.eigh(within.T @ within / len(within))
    return main @ axes / (variances.relu() + 0.01 * variances.mean() + 1e-9).sqrt()
