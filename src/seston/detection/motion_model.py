"""Where each track will be next: a Kalman filter with a constant velocity, for all at once."""

from typing import Any

import numpy as np

from seston.detection.boxes import centres_and_sides
from seston.inference.engine import Floats

# Errors as shares of an object's size. Time is counted in frames.
_SIGHTING_ERROR = 0.08
_ACCELERATION = 0.05
_TURNING = 0.12
"""As a share of its speed."""

_FIRST_SPEED = 1.2
_SIZE_MEMORY = 0.5


class Motions:
    def __init__(self) -> None:
        self._rows = np.empty((0, 9))

    @property
    def centres(self) -> Any:
        return self._rows[:, 0:2]

    @property
    def velocities(self) -> Any:
        return self._rows[:, 2:4]

    @property
    def sides(self) -> Any:
        return self._rows[:, 4:6]

    @property
    def sizes(self) -> Any:
        return np.sqrt(self._rows[:, 4] * self._rows[:, 5])

    @property
    def doubts(self) -> Any:
        """The standard deviation of each centre."""
        return np.sqrt(self._rows[:, 6])

    @property
    def boxes(self) -> Any:
        return np.concatenate([self.centres - self.sides / 2, self.centres + self.sides / 2], 1)

    def add(self, boxes: Floats, velocity: Any, least_speed: float) -> None:
        rows = np.zeros((len(boxes), 9))
        rows[:, 0:2], rows[:, 4:6] = centres_and_sides(boxes)
        rows[:, 2:4] = velocity
        sizes = np.sqrt(rows[:, 4] * rows[:, 5])
        rows[:, 6], rows[:, 8] = _noise(sizes), np.maximum(_FIRST_SPEED * sizes, least_speed) ** 2
        self._rows = np.concatenate([self._rows, rows])

    def keep(self, rows: Any) -> None:
        self._rows = self._rows[rows]

    def advance(self, frames: float) -> None:
        place, both, speed = self._rows[:, 6:].T
        push = (_ACCELERATION * self.sizes + _TURNING * np.hypot(*self.velocities.T) + 0.1) ** 2
        self._rows[:, 0:2] += frames * self.velocities
        place += frames * (2 * both + frames * speed) + push * frames**3 / 3
        both += frames * speed + push * frames**2 / 2
        speed += push * frames

    def correct(self, rows: Any, boxes: Floats) -> None:
        state, (centres, sides) = self._rows[rows], centres_and_sides(boxes)
        place, both, speed = state[:, 6:].T
        total = place + _noise(np.sqrt(sides[:, 0] * sides[:, 1]))
        surprise, gain, speed_gain = centres - state[:, 0:2], place / total, both / total
        state[:, 0:2] += gain[:, None] * surprise
        state[:, 2:4] += speed_gain[:, None] * surprise
        state[:, 4:6] += (1 - _SIZE_MEMORY) * (sides - state[:, 4:6])
        speed -= speed_gain * both
        state[:, 6:8] *= (1 - gain)[:, None]
        self._rows[rows] = state


def _noise(sizes: Any) -> Any:
    return (_SIGHTING_ERROR * sizes + 0.5) ** 2
