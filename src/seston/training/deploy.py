"""From a trained network to a model that runs without PyTorch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from seston import __version__
from seston.common.progress import say
from seston.datasets.splits import random_part
from seston.inference import probes
from seston.inference.card import FLOAT_GRAPH, INT8_GRAPH, WEIGHTS, Calibration, Graph, ModelCard
from seston.inference.engine import Engine
from seston.inference.preprocess import Preprocessing
from seston.networks.base import Network
from seston.training.batches import Lesson
from seston.training.calibration import fit_calibration
from seston.training.checkpoint import write_tensors
from seston.training.onnx_export import export_onnx
from seston.training.quantise import Reference, try_int8
from seston.training.recipe import Recipe

_BATCH_SIZE = 16
_CHECKED_IMAGES = 3


class Deployed(NamedTuple):
    card: ModelCard
    engine: Engine


def deploy(
    network: Network,
    recipe: Recipe,
    preprocessing: Preprocessing,
    training_counts: Mapping[str, int],
    story: dict[str, Any],
    folder: Path,
    check_on: Lesson | None = None,
) -> Deployed:
    """Write the weights and the float graph, and describe them, as yet uncalibrated."""
    write_tensors(network.state_dict(), folder / WEIGHTS)
    if check_on:
        rows = np.resize(check_on.rows, _CHECKED_IMAGES)
        squares, sizes = check_on.examples.squares[rows], check_on.examples.sizes[rows]
    else:
        shape = _CHECKED_IMAGES, preprocessing.input_size, preprocessing.input_size, 3
        squares = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        sizes = np.ones((_CHECKED_IMAGES, 2), np.float32)
    export_onnx(network, folder / FLOAT_GRAPH, squares, sizes)
    side = preprocessing.input_size
    card = ModelCard(
        seston_version=__version__,
        method=recipe.method,
        classes=list(training_counts),
        training_counts=list(training_counts.values()),
        extra_columns=network.extra_columns,
        preprocessing=preprocessing,
        calibration=Calibration(temperature=1, offsets=[0] * len(training_counts)),
        graphs=[Graph.of(folder / FLOAT_GRAPH, _BATCH_SIZE)],
        recipe=recipe.as_dict(),
        training=story | cost(network, torch.zeros(1, 3, side, side), torch.ones(1, 2)),
    )
    return Deployed(card, Engine(folder / FLOAT_GRAPH, _BATCH_SIZE))


def calibrate_and_quantise(
    deployed: Deployed, folder: Path, training: Lesson, validation: Lesson, int8: bool
) -> Deployed:
    card, engine, examples = deployed.card, deployed.engine, validation.examples
    if not len(validation.rows):
        return deployed
    scores = engine.run_on_all_cores(examples.squares, examples.sizes, validation.rows)
    if any(card.training_counts):  # A zero-shot model must owe nothing to the labels.
        calibration = fit_calibration(scores, validation.labels, np.array(card.training_counts))
        card = card.model_copy(update={"calibration": calibration})
    if int8:
        reference = Reference(validation.rows, validation.labels, scores, card.calibration)
        verdict = try_int8(folder, engine, examples, training.rows, reference)
        say(f"Using the {'int8' if verdict.engine else 'float'} graph: {verdict.reason}.")
        if verdict.engine:
            engine = verdict.engine
            graphs = [
                Graph.of(folder / INT8_GRAPH, engine.batch_size, verdict.close_call),
                *card.graphs,
            ]
            card = card.model_copy(update={"graphs": graphs})
    rows = np.resize(random_part(training.rows, probes.PICTURES), probes.PICTURES)
    inputs = examples.squares[rows], examples.sizes[rows]
    probes.Probes.of(*inputs, deployed.engine, engine).write(folder)
    return Deployed(card, engine)


def cost(network: torch.nn.Module, *inputs: torch.Tensor) -> dict[str, float]:
    """All parameters, and the work for one image, counting a multiply and an add as two."""
    # The fused attention kernel is invisible to the counter.
    with torch.no_grad(), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(*inputs)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    return {"parameters": parameters, "gflops": counter.get_total_flops() / 1e9}
