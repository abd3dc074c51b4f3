"""Load a model for repeated calls."""

from typing import cast

from seston.common.devices import CPU, choose_device
from seston.common.files import PathLike
from seston.detection.detector import Detector
from seston.inference.card import WEIGHTS, ModelCard, Task
from seston.inference.model import Model
from seston.inference.shipped import model_folder


def load(model: PathLike | Model | Detector, *, device: str = "auto") -> Model | Detector:
    """A classifier or a detector, whichever the folder holds. Only a GPU needs PyTorch."""
    return _loaded(model, None, device)


def load_classifier(model: PathLike | Model, device: str) -> Model:
    return cast(Model, _loaded(model, "classify", device))


def load_detector(model: PathLike | Detector, device: str) -> Detector:
    return cast(Detector, _loaded(model, "detect", device))


def _loaded(model: PathLike | Model | Detector, task: Task | None, asked: str) -> Model | Detector:
    if isinstance(model, Model | Detector):
        return model
    card = ModelCard.read(folder := model_folder(model), task)
    has_no_choice = asked == "auto" and not (folder / WEIGHTS).exists()
    if has_no_choice or (device := choose_device(asked)) == CPU:
        return (Detector if card.task == "detect" else Model)(folder)
    from seston.training.gpu_engine import on_device

    return on_device(folder, device)
