"""Try an int8 graph, and keep it only if it is faster and as good."""

import math
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from seston.common.progress import quietly
from seston.datasets.copies import Indices
from seston.datasets.splits import random_part
from seston.inference.card import FLOAT_GRAPH, INT8_GRAPH, Calibration
from seston.inference.engine import Engine, Floats
from seston.training.examples import Examples

MAX_ACCURACY_LOSS = 0.003
MIN_SPEED_UP = 1.15
MIN_VALIDATION_IMAGES = 50

_RANGE_IMAGES = 48
# Without the reduced range, sums overflow on processors that lack VNNI.
_WEIGHTS = {"per_channel": True, "reduce_range": True}


@dataclass(frozen=True)
class Reference:
    """What the float graph made of the validation images."""

    rows: Indices
    labels: Indices
    scores: Floats
    calibration: Calibration

    def accuracy(self, scores: Floats) -> float:
        return float(np.mean(self.calibration.probabilities(scores).argmax(axis=1) == self.labels))


@dataclass(frozen=True)
class Verdict:
    engine: Engine | None
    reason: str


def try_int8(
    folder: Path, float_engine: Engine, examples: Examples, training: Indices, reference: Reference
) -> Verdict:
    """Leave the int8 graph in `folder` only if it earns its place."""
    if len(reference.rows) < MIN_VALIDATION_IMAGES:
        return Verdict(None, "there are too few validation images to check int8")
    graph = onnx.load(folder / FLOAT_GRAPH)
    with quietly():
        if _is_mostly_matrix_products(graph):
            engine = _quantise_per_image(graph, folder / INT8_GRAPH)
        else:
            ranges = random_part(training, _RANGE_IMAGES)
            feed = _Feed(float_engine, examples, ranges)
            engine = _quantise_with_fixed_ranges(
                graph, folder / INT8_GRAPH, feed, float_engine.batch_size
            )
    verdict = _judge(engine, float_engine, examples, reference)
    if verdict.engine is None:
        (folder / INT8_GRAPH).unlink()
    return verdict


def _is_mostly_matrix_products(graph: onnx.ModelProto) -> bool:
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in graph.graph.initializer}
    weights: Counter[str] = Counter()
    for node in graph.graph.node:
        weights[node.op_type] += sum(sizes.get(name, 0) for name in node.input)
    return weights["MatMul"] > weights["Conv"]


def _quantise_per_image(graph: onnx.ModelProto, path: Path) -> Engine:
    """A transformer's ranges vary too much to fix, so they are measured as it runs.

    It runs one image at a time, or an image's score would depend on its batch.
    """
    quantization.quantize_dynamic(graph, path, ["MatMul"], **_WEIGHTS)
    return Engine(path, batch_size=1)


def _quantise_with_fixed_ranges(
    graph: onnx.ModelProto, path: Path, feed: "_Feed", batch_size: int
) -> Engine:
    """Only the convolutional trunk: the rest is little work, and sensitive."""
    nodes = list(graph.graph.node)
    convolutions = [at for at, node in enumerate(nodes) if node.op_type == "Conv"] or [0]
    quantization.quantize_static(
        graph,
        path,
        feed,
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=[node.name for node in nodes[convolutions[0] : convolutions[-1] + 1]],
        extra_options={"CalibMovingAverage": True},
        **_WEIGHTS,
    )
    return Engine(path, batch_size)


def _judge(
    engine: Engine, float_engine: Engine, examples: Examples, reference: Reference
) -> Verdict:
    speed_up = _seconds(float_engine, examples) / _seconds(engine, examples)
    if speed_up < MIN_SPEED_UP:
        return Verdict(None, f"int8 runs at only {speed_up:.2f} times its speed")
    scores = engine.run_on_all_cores(examples.squares, examples.sizes, reference.rows)
    loss = reference.accuracy(reference.scores) - reference.accuracy(scores)
    if round(loss, 9) > MAX_ACCURACY_LOSS:
        return Verdict(None, f"int8 loses {100 * loss:.1f} points on validation data")
    change = f"changes validation accuracy by {-100 * loss + 0:+.1f} points"
    return Verdict(engine, f"it is {speed_up:.1f} times as fast, and {change}")


def _seconds(engine: Engine, examples: Examples) -> float:
    times = []
    for _ in range(3):
        started = time.perf_counter()
        engine.run(examples.squares[:8], examples.sizes[:8])
        times.append(time.perf_counter() - started)
    return min(times)


class _Feed(quantization.CalibrationDataReader):
    def __init__(self, engine: Engine, examples: Examples, rows: Indices) -> None:
        batches = np.array_split(rows, max(1, len(rows) // 2))
        self._feeds = (engine.feed(examples.squares[b], examples.sizes[b]) for b in batches)

    def get_next(self) -> dict[str, object] | None:
        return next(self._feeds, None)
