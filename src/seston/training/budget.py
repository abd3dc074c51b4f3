"""Fit a whole training command into its minutes, or into a fixed number of steps."""

import time
from dataclasses import dataclass, field
from typing import Self

from seston.common.errors import SestonError

DEFAULT_MINUTES = 5.0

_LEAST_SHARE_FOR_TRAINING = 0.25


@dataclass(frozen=True)
class Budget:
    seconds: float | None
    steps: int | None
    started: float = field(default_factory=time.monotonic)

    @classmethod
    def starting_now(cls, minutes: float | None, steps: int | None) -> Self:
        if steps is not None:
            if minutes is not None:
                raise SestonError("Give --minutes or --steps, not both.")
            if steps < 0:
                raise SestonError(f"--steps cannot be {steps}. Give a whole number from 0 up.")
            return cls(None, steps)
        minutes = DEFAULT_MINUTES if minutes is None else minutes
        if not minutes > 0:
            raise SestonError(f"--minutes cannot be {minutes:g}. Give a number above 0.")
        return cls(60 * minutes, None)

    def seconds_for_training(self, reserved: float) -> float:
        """What is left after `reserved` for the work that follows, or infinity under --steps.

        When reading the images has eaten the budget, running late beats an untrained model.
        """
        if self.seconds is None:
            return float("inf")
        left = self.seconds - (time.monotonic() - self.started) - reserved
        return max(left, _LEAST_SHARE_FOR_TRAINING * self.seconds)


@dataclass
class Schedule:
    """Training ends at whichever comes first, `steps` or `seconds`."""

    steps: int
    seconds: float
    points: int = 1
    """How often the learning curves get a point."""
    step: int = 0
    elapsed: float = 0

    @property
    def done(self) -> float:
        return max(self.step / self.steps, self.elapsed / self.seconds) if self.steps else 1.0
