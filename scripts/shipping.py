"""Make a model small enough to ship."""

from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from seston.inference.card import Graph


def halved(folder: Path, graph: Graph) -> Graph:
    """Store the weights in 16 bits. They are widened again when the graph is loaded."""
    model = onnx.load(path := folder / graph.file)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    onnx.save(model, path)
    return Graph.of(path, graph.batch_size)
