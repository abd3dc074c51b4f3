"""Try an int8 graph, and keep it only if it is faster and as good."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

from seston.common.progress import quietly
from seston.datasets.copies import Indices
from seston.datasets.splits import random_part
from seston.inference.card import FLOAT_GRAPH, INT8_GRAPH, Calibration
from seston.inference.engine import Engine, Floats
from seston.training.examples import Examples
from seston.training.int8_graphs import write_int8

MAX_ACCURACY_LOSS = 0.003
MIN_SPEED_UP = 1.15
MIN_VALIDATION_IMAGES = 50

_RANGE_IMAGES = 48
_CLOSE_CALL_ERRORS = 2


@dataclass(frozen=True)
class Reference:
    """What the float graph made of the validation images."""

    rows: Indices
    labels: Indices
    scores: Floats
    calibration: Calibration

    def accuracy(self, scores: Floats) -> float:
        return float(np.mean(self.calibration.probabilities(scores).argmax(axis=1) == self.labels))

    def error_in_leads(self, scores: Floats) -> float:
        """How far `scores` typically move the gap between each image's two best classes."""
        exact, rough = map(self.calibration.logits, (self.scores, scores))
        errors = np.take_along_axis(rough - exact, exact.argsort(axis=1)[:, -2:], axis=1)
        return float(np.sqrt(np.mean(np.diff(errors) ** 2)))


@dataclass(frozen=True)
class Verdict:
    engine: Engine | None
    reason: str
    close_call: float = 0


def try_int8(
    folder: Path, float_engine: Engine, examples: Examples, training: Indices, reference: Reference
) -> Verdict:
    """Leave the int8 graph in `folder` only if it earns its place."""
    if len(reference.rows) < MIN_VALIDATION_IMAGES:
        return Verdict(None, "there are too few validation images to check int8")
    rows = random_part(training, _RANGE_IMAGES)
    pairs = np.resize(rows, (max(1, len(rows) // 2), 2))
    feeds = [float_engine.feed(examples.squares[pair], examples.sizes[pair]) for pair in pairs]
    with quietly():
        write_int8(onnx.load(folder / FLOAT_GRAPH), folder / INT8_GRAPH, feeds)
    engine = Engine(folder / INT8_GRAPH, float_engine.batch_size)
    verdict = _judge(engine, float_engine, examples, reference)
    if verdict.engine is None:
        (folder / INT8_GRAPH).unlink()
    return verdict


def _judge(
    engine: Engine, float_engine: Engine, examples: Examples, reference: Reference
) -> Verdict:
    cost = _seconds(engine, examples) / _seconds(float_engine, examples)
    if 1 / cost < MIN_SPEED_UP:
        return Verdict(None, f"int8 runs at only {1 / cost:.2f} times its speed")
    scores = engine.run_on_all_cores(examples.squares, examples.sizes, reference.rows)
    close_call = _CLOSE_CALL_ERRORS * reference.error_in_leads(scores)
    is_close = reference.calibration.leads(scores) < close_call
    if (speed_up := 1 / (cost + is_close.mean())) < MIN_SPEED_UP:
        return Verdict(None, f"int8 is too rough to decide {is_close.mean():.0%} of the images")
    scores = np.where(is_close[:, None], reference.scores, scores)
    loss = reference.accuracy(reference.scores) - reference.accuracy(scores)
    if round(loss, 9) > MAX_ACCURACY_LOSS:
        return Verdict(None, f"int8 loses {100 * loss:.1f} points on validation data")
    change = f"changes validation accuracy by {-100 * loss + 0:+.1f} points"
    return Verdict(engine, f"it is {speed_up:.1f} times as fast, and {change}", close_call)


def _seconds(engine: Engine, examples: Examples) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        engine.run(examples.squares[:8], examples.sizes[:8])
        times.append(time.perf_counter() - started)
    return min(times)
