"""Load a model for repeated calls."""

from pathlib import Path

from seston.common.files import PathLike
from seston.detection.detector import Detector
from seston.inference.card import ModelCard
from seston.inference.model import Model


def load(model: PathLike | Model | Detector) -> Model | Detector:
    """A classifier or a detector, whichever the folder holds. This needs no PyTorch or network."""
    if isinstance(model, Model | Detector):
        return model
    folder = Path(model)
    return (Detector if ModelCard.read(folder, task=None).task == "detect" else Model)(folder)
