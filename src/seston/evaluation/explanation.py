"""Why a model gave one picture its label."""

from dataclasses import dataclass

from seston.inference.engine import Floats


@dataclass(frozen=True)
class Explanation:
    best_guess: str
    score: float
    maps: dict[str, Floats]
    """By name, each with the original picture's height and width."""
    gates: dict[str, float]
    spread: dict[str, list[float]]
    """For each vision transformer in the model, each block's mean attention distance."""
