"""Run a saved model on a GPU, through PyTorch."""

from pathlib import Path
from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from seston.common.progress import say
from seston.detection.detector import Detector
from seston.inference.card import ModelCard
from seston.inference.engine import Engine, Floats
from seston.inference.model import Model
from seston.inference.probes import Probes
from seston.networks.detector import DetectorNetwork
from seston.training.hardware import device_name, half_type, precision
from seston.training.onnx_export import FromBytes
from seston.training.restore import restore_network

_BATCH_SIZE = 128
_PICTURES_PER_TASK = 256
_HALF_TOLERANCE = 0.1
"""In log-odds, on the probes."""


class TorchSession:
    """All threads decode, and take turns on the device, so that it holds one batch at a time."""

    inputs = "pixels", "sizes"

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self._module = module.to(device).to(memory_format=torch.channels_last).eval()
        self._device, self._turn = device, Lock()
        self.half: torch.dtype | None = None

    def __call__(self, feed: dict[str, NDArray[np.generic]]) -> list[Floats]:
        with self._turn, torch.inference_mode(), precision(self._device, self.half):
            outputs = self._module(*(torch.tensor(a, device=self._device) for a in feed.values()))
            return [output.float().cpu().numpy() for output in outputs]


def on_device(folder: Path, name: str) -> Model | Detector:
    card, device = ModelCard.read(folder, task=None), torch.device(name)
    network = restore_network(folder, card)
    if isinstance(network, DetectorNetwork):
        say(f"Using {device_name(device)}.")
        return Detector(folder, TorchSession(network.deployed(), device))
    session = TorchSession(FromBytes(network), device)
    engine = Engine(session, _BATCH_SIZE, _PICTURES_PER_TASK)
    if half_type(device) and (probes := Probes.read(folder)):
        session.half = torch.float16  # It is eight times as exact as bfloat16, unless it overflows.
        if not probes.gap(engine, probes.exact, card.calibration) <= _HALF_TOLERANCE:
            session.half = None
    say(f"Using {device_name(device)}, in {'half' if session.half else 'full'} precision.")
    return Model(folder, engine)
