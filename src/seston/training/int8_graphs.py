"""Rewrite a float graph in int8. Either way, an image's score does not depend on its batch."""

import math
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.lib.stride_tricks import sliding_window_view
from onnx import helper, numpy_helper
from onnxruntime import quantization

from seston.inference.engine import Floats

type Feed = dict[str, Any]

_WEIGHT_LEVELS = 64
"""Seven bits: with eight, sums overflow on processors that lack VNNI."""

_NARROWEST_CHANNELS = 64
_RUNTIME_OPERATORS = "com.microsoft"
_CONSTANTS = {
    "last_axis": np.array([-1]),
    "least_peak": np.array(1e-9, np.float32),
    "unit_step": np.array(1 / 127, np.float32),
    "unit_zero": np.array(128, np.uint8),
}


def write_int8(model: onnx.ModelProto, path: Path, feeds: list[Feed]) -> None:
    """`feeds` are batches of training images, of equal size."""
    sizes = {tensor.name: math.prod(tensor.dims) for tensor in model.graph.initializer}
    weights: Counter[str] = Counter()
    for node in model.graph.node:
        weights[node.op_type] += sum(sizes.get(name, 0) for name in node.input)
    if weights["MatMul"] > weights["Conv"]:
        _write_with_a_range_per_token(model, path)
    else:
        _write_with_fixed_ranges(model, path, feeds)


def _write_with_a_range_per_token(model: onnx.ModelProto, path: Path) -> None:
    """A transformer's ranges vary too much to fix, so they are measured as it runs."""
    graph = model.graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored:
            name = node.output[0]
            levels, steps = _rounded(stored[node.input[1]].T)
            stored[f"{name}.levels"], stored[f"{name}.steps"] = levels.T, steps.ravel()
            nodes += _integer_product(node.input[0], name)
        else:
            nodes.append(node)
    used = {name for node in nodes for name in node.input}
    arrays: Feed = stored | _CONSTANTS
    kept = [numpy_helper.from_array(array, name) for name, array in arrays.items() if name in used]
    opsets = [*model.opset_import, helper.make_opsetid(_RUNTIME_OPERATORS, 1)]
    graph = helper.make_graph(nodes, graph.name, graph.input, graph.output, kept)
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version), path)


def _integer_product(tokens: str, name: str) -> list[onnx.NodeProto]:
    """Scale each token to a peak of 1, multiply in integers, and scale the result back."""
    return [
        helper.make_node("Abs", [tokens], [f"{name}.sizes"]),
        helper.make_node("ReduceMax", [f"{name}.sizes", "last_axis"], [f"{name}.largest"]),
        helper.make_node("Add", [f"{name}.largest", "least_peak"], [f"{name}.peak"]),
        helper.make_node("Div", [tokens, f"{name}.peak"], [f"{name}.unit"]),
        helper.make_node(
            "QuantizeLinear", [f"{name}.unit", "unit_step", "unit_zero"], [f"{name}.bytes"]
        ),
        helper.make_node(
            "MatMulIntegerToFloat",
            [f"{name}.bytes", f"{name}.levels", "unit_step", f"{name}.steps", "unit_zero"],
            [f"{name}.product"],
            domain=_RUNTIME_OPERATORS,
        ),
        helper.make_node("Mul", [f"{name}.product", f"{name}.peak"], [name]),
    ]


def _write_with_fixed_ranges(model: onnx.ModelProto, path: Path, feeds: list[Feed]) -> None:
    """Only the wide convolutions: the stem and the head are little work, and sensitive."""
    stored = {tensor.name: tensor for tensor in model.graph.initializer}
    nodes = list(model.graph.node)
    places = [at for at, n in enumerate(nodes) if n.op_type == "Conv" and n.input[1] in stored]
    wide = [at for at in places if stored[nodes[at].input[1]].dims[1] >= _NARROWEST_CHANNELS]
    trunk = nodes[min(wide or places, default=0) : max(places, default=0) + 1]
    biased = [n for n in trunk if n.op_type == "Conv" and len(stored.keys() & n.input) == 2]
    means = _mean_inputs(model, biased, feeds)
    for node in biased:
        _correct_bias(stored[node.input[1]], stored[node.input[2]], means[node.input[0]])
    quantization.quantize_static(
        model,
        path,
        _Reader(feeds),
        activation_type=quantization.QuantType.QUInt8,
        nodes_to_quantize=[node.name for node in trunk],
        extra_options={"CalibMovingAverage": True},
        per_channel=True,
        reduce_range=True,
    )


def _mean_inputs(
    model: onnx.ModelProto, nodes: list[onnx.NodeProto], feeds: list[Feed]
) -> dict[str, Floats]:
    names = sorted({node.input[0] for node in nodes})
    probed = onnx.ModelProto()
    probed.CopyFrom(model)
    probed.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(probed.SerializeToString())
    means = dict.fromkeys(names, np.zeros(1, np.float32))
    for feed in feeds:
        for name, maps in zip(names, session.run(names, feed), strict=False):
            means[name] = means[name] + maps.mean(axis=0) / len(feeds)
    return means


def _correct_bias(weights: onnx.TensorProto, bias: onnx.TensorProto, mean_maps: Floats) -> None:
    """Take out what rounding the weights adds to each filter's mean output.

    Inputs that follow a ReLU are all positive, so the errors add up: CLIP loses tens of points.
    """
    exact = numpy_helper.to_array(weights)
    levels, steps = _rounded(exact)
    kernel = exact.shape[2:]
    padded = np.pad(mean_maps, [(0, 0), *[(side // 2, side // 2) for side in kernel]])
    under_taps = sliding_window_view(padded, kernel, axis=(1, 2)).mean(axis=(1, 2))
    by_group = under_taps.reshape(-1, 1, exact[0].size)
    errors = (levels * steps - exact).reshape(len(by_group), -1, exact[0].size)
    corrected = numpy_helper.to_array(bias) - (errors * by_group).sum(axis=2).ravel()
    bias.CopyFrom(numpy_helper.from_array(corrected, bias.name))


def _rounded(weights: Floats) -> tuple[Any, Floats]:
    """Whole numbers, and the step that each row of them stands for."""
    peaks = np.abs(weights).max(axis=tuple(range(1, weights.ndim)), keepdims=True)
    steps = peaks / _WEIGHT_LEVELS + 1e-20
    return np.round(weights / steps).astype(np.int8), steps


class _Reader(quantization.CalibrationDataReader):
    def __init__(self, feeds: list[Feed]) -> None:
        self._feeds = iter(feeds)

    def get_next(self) -> Feed | None:
        return next(self._feeds, None)
