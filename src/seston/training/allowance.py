"""Share a budget between learning and the scoring, caching and export around it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from seston.datasets.copies import Indices
from seston.datasets.splits import Split
from seston.networks.base import Network
from seston.training.budget import Budget
from seston.training.machine import SHARE_FOR_CACHING, seconds_to_encode, seconds_to_score
from seston.training.recipe import Settings

_SHARE_FOR_SCORING = 0.2
_SHARE_FOR_CURVES = 0.02
_LEAST_SCORED = 200
_MOST_REMEMBERED = 3000
_TIMED_POINTS = 10
_MOST_POINTS = 50
_LEAST_STEPS_PER_POINT = 20
_MOST_IMAGES_PER_POINT = 500


@dataclass(frozen=True)
class Allowance:
    """The most images that each stage may use, and the seconds to keep for after training."""

    train: int
    val: int
    test: int
    curve: int
    remembered: int
    """Training images against which novelty is measured."""
    reserved: float

    @classmethod
    def within(cls, budget: Budget, network: Network, settings: Settings, split: Split) -> Self:
        train, val, test = (len(split.rows(part)) for part in ("train", "val", "test"))
        if budget.seconds is None:
            curve = val if settings.keep == "best" else _MOST_IMAGES_PER_POINT
            return cls(train, val, test, curve, _MOST_REMEMBERED, reserved=0)
        each = seconds_to_score(network, settings.input_size)
        affordable = _SHARE_FOR_SCORING * budget.seconds / each
        val_passes, remembered = 2 + settings.int8, min(train, _MOST_REMEMBERED)
        if val_passes * val + remembered + test > affordable:
            val = min(val, max(_LEAST_SCORED // 2, int(affordable / 3 / val_passes)))
            remembered = min(remembered, max(_LEAST_SCORED // 2, int(affordable / 6)))
            test = min(test, max(_LEAST_SCORED, int(affordable - val_passes * val - remembered)))
        if settings.cache:
            encoding = seconds_to_encode(network, settings.input_size)
            learning = 2 * max(0, each - encoding)  # Large for CoCoOp, and otherwise nothing.
            train = int(SHARE_FOR_CACHING * budget.seconds / max(encoding, learning))
        curve = int(_SHARE_FOR_CURVES * budget.seconds / each / _TIMED_POINTS)
        curve = val if settings.keep == "best" else min(curve, _MOST_IMAGES_PER_POINT)
        millions = sum(parameter.numel() for parameter in network.parameters()) / 1e6
        exporting = 10 + 0.25 * millions + 100 * each
        scoring = 0.7 * each * (val_passes * val + remembered + test)
        return cls(train, val, test, curve, remembered, exporting + scoring)


def curve_points(budget: Budget, steps: int) -> int:
    most = _MOST_POINTS if budget.seconds is None else _TIMED_POINTS
    return int(np.clip(steps // _LEAST_STEPS_PER_POINT, 1, most))


def part_with_every_class(rows: Indices, labels: Indices, most: int) -> Indices:
    """Thin out the commonest classes until `most` are left, or one of each class."""
    shuffled = np.random.default_rng(0).permutation(rows)
    ranks = pd.Series(shuffled).groupby(labels[shuffled]).cumcount().to_numpy()
    return np.sort(shuffled[np.argsort(ranks, kind="stable")[: max(most, np.sum(ranks == 0))]])
