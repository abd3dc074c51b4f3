"""From a trained network to graphs that run without PyTorch."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file

from seston.common.progress import say
from seston.datasets.copies import Indices
from seston.datasets.splits import Split
from seston.inference.card import FLOAT_GRAPH, INT8_GRAPH, WEIGHTS, Calibration, Graph
from seston.inference.engine import Engine
from seston.networks.base import Network, as_images
from seston.training.calibration import fit_calibration
from seston.training.examples import Examples
from seston.training.onnx_export import export_onnx
from seston.training.quantise import Reference, try_int8

_BATCH_SIZE = 16
_CHECKED_IMAGES = 5


@dataclass(frozen=True)
class Deployed:
    graphs: list[Graph]
    calibration: Calibration
    engine: Engine


def deploy(
    network: Network, folder: Path, examples: Examples, labels: Indices, split: Split, int8: bool
) -> Deployed:
    """Write the weights and graphs into `folder`, and calibrate on the validation split."""
    save_file({k: v.contiguous() for k, v in network.state_dict().items()}, folder / WEIGHTS)
    checked = np.resize(split.rows("train"), _CHECKED_IMAGES)
    export_onnx(network, folder / FLOAT_GRAPH, examples.squares[checked], examples.sizes[checked])
    engine = Engine(folder / FLOAT_GRAPH, _BATCH_SIZE)
    graphs = [Graph.of(folder / FLOAT_GRAPH, _BATCH_SIZE)]

    training, validation = split.rows("train"), split.rows("val")
    validation = validation[labels[validation] >= 0]
    counts = np.bincount(labels[training])
    if not len(validation):
        return Deployed(graphs, Calibration(temperature=1, offsets=[0] * len(counts)), engine)
    scores = engine.run_on_all_cores(examples.squares, examples.sizes, validation)
    calibration = fit_calibration(scores, labels[validation], counts)
    if int8:
        reference = Reference(validation, labels[validation], scores, calibration)
        verdict = try_int8(folder, engine, examples, training, reference)
        say(f"Using the {'int8' if verdict.engine else 'float'} graph: {verdict.reason}.")
        if verdict.engine:
            engine, graphs = verdict.engine, [Graph.of(folder / INT8_GRAPH, _BATCH_SIZE), *graphs]
    return Deployed(graphs, calibration, engine)


def seconds_to_deploy(network: Network, examples: Examples, split: Split) -> float:
    """A cautious estimate for `deploy` and the scoring after it, from one batch on this machine."""
    rows = np.resize(split.rows("train"), _BATCH_SIZE)
    inputs = as_images(torch.tensor(examples.squares[rows])), torch.tensor(examples.sizes[rows])
    with torch.no_grad():
        network.eval()(*inputs)
        started = time.perf_counter()
        network(*inputs)
    per_image = (time.perf_counter() - started) / len(rows)
    images = len(split.rows("val")) + len(split.rows("test"))
    millions = sum(parameter.numel() for parameter in network.parameters()) / 1e6
    return 5 + 0.5 * millions + 0.6 * per_image * images
