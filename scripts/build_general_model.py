"""Rebuild the small general network that gives features when a run has no model of its own."""

import shutil
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from seston.inference.card import FLOAT_GRAPH, WEIGHTS, Graph
from seston.inference.features import GENERAL_MODEL
from seston.inference.preprocess import Preprocessing
from seston.training.deploy import deploy
from seston.training.recipe import load_recipe

SIDE = 128
NOTICE = """MobileNetV3-large (Howard and others, 2019), trained on ImageNet-1k by Ross Wightman.
These are timm's weights `mobilenetv3_large_100.ra_in1k`, under the Apache License 2.0,
without their classifier and stored in half precision.
"""


def halve(path: Path) -> None:
    """Store the weights in 16 bits. They are widened again when the graph is loaded."""
    model = onnx.load(path)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT and len(tensor.dims) > 1:
            name, values = tensor.name, numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(numpy_helper.from_array(values, f"{name}.half"))
            widen = helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    onnx.save(model, path)


shutil.rmtree(GENERAL_MODEL, ignore_errors=True)
GENERAL_MODEL.mkdir()
recipe = load_recipe("fast", overrides={"input_size": SIDE, "use_size": False})
network, classes = recipe.build(["unclassified"], {}), {"unclassified": 0}
card = deploy(network, recipe, Preprocessing(input_size=SIDE), classes, {}, GENERAL_MODEL).card
(GENERAL_MODEL / WEIGHTS).unlink()
halve(GENERAL_MODEL / FLOAT_GRAPH)
card.model_copy(update={"graphs": [Graph.of(GENERAL_MODEL / FLOAT_GRAPH, 16)]}).write(GENERAL_MODEL)
(GENERAL_MODEL / "NOTICE").write_text(NOTICE)
