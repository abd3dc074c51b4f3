"""`model.json`: all that a model folder says about itself."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import xxhash
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationError

from seston.common.errors import SestonError, some
from seston.common.files import read_versioned, write_json
from seston.inference.preprocess import Preprocessing
from seston.inference.shipped import NAMED_MODELS

FORMAT_VERSION = 1

CARD = "model.json"
FLOAT_GRAPH = "model.onnx"
INT8_GRAPH = "model.int8.onnx"
NOVELTY_GRAPH = "novelty.onnx"
PROBES = "probes.npz"
WEIGHTS = "weights.safetensors"
TEACHER = "teacher"
SEEN = "seen.parquet"
SPLIT = "split.csv"
HISTORY = "history.csv"
METRICS = "metrics.json"
REPORT = "report.html"


type Task = Literal["classify", "detect"]


class Calibration(BaseModel, frozen=True):
    temperature: float
    offsets: list[float]

    def logits(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        return scores / np.float32(self.temperature) + np.array(self.offsets, np.float32)

    def leads(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        """By how much each row's best class beats the next, in log-odds."""
        best = np.sort(self.logits(scores), axis=1)[:, -2:]
        return best[:, 1] - best[:, 0]

    def probabilities(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        logits = self.logits(scores)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)


class Graph(BaseModel, frozen=True):
    """An ONNX file in the folder, and how to run it."""

    file: Literal["model.onnx", "model.int8.onnx", "novelty.onnx"]
    checksum: str
    batch_size: int
    close_call: float = 0
    """The float graph decides again where the best class leads by less than this, in log-odds."""

    @classmethod
    def of(cls, path: Path, batch_size: int, close_call: float = 0) -> Self:
        return cls.model_validate(
            {
                "file": path.name,
                "checksum": checksum(path),
                "batch_size": batch_size,
                "close_call": close_call,
            }
        )


class Trust(BaseModel, frozen=True):
    """What validation pictures showed about when to believe the model."""

    doubtful_below: list[float]
    """A score for each class."""
    class_shares: list[float] | None
    """The mix that the scores assume, if adjusting it to each sample was found to help."""
    novelty: Graph


class SecondOpinion(BaseModel, frozen=True):
    """A student's teacher, which is kept in the student's folder."""

    identity: str
    asked_below: float
    """The student's own score."""


class DetectorSettings(BaseModel, frozen=True):
    training_side: int
    """The training images' usual long side, which was resized to the input size."""
    threshold: float = 0.25
    """The score from which a box counts."""


class ModelCard(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    seston_version: str
    task: Task = "classify"
    method: str
    classes: list[str]
    training_counts: list[int]
    extra_columns: list[str] = []
    """Names for the graph's `extras` output, such as fusion's gate weights."""
    preprocessing: Preprocessing
    calibration: Calibration
    trust: Trust | None = None
    """Without it, the model never abstains."""
    second_opinion: SecondOpinion | None = None
    detection: DetectorSettings | None = None
    graphs: list[Graph]
    """Best first. The float graph is always the last."""
    recipe: dict[str, Any]
    training: dict[str, Any]
    """How this model came to be: seed, steps, the split and what was chosen for the machine."""

    @property
    def identity(self) -> str:
        """Equal for two models only when they give the same answers."""
        decisive = {"classes", "preprocessing", "calibration", "trust", "detection", "graphs"}
        decisive |= {"second_opinion"} if self.second_opinion else set()
        return xxhash.xxh3_64_hexdigest(self.model_dump_json(include=decisive).encode())

    def columns(self, classes: list[str]) -> NDArray[np.intp]:
        """Where each stands among this model's classes, in any letter case, or -1."""
        places = {name.casefold(): place for place, name in enumerate(self.classes)}
        return np.array([places.get(name.casefold(), -1) for name in classes])

    @classmethod
    def read(cls, folder: Path, task: Task | None = "classify") -> Self:
        if not (folder / CARD).is_file():
            problem = f"has no {CARD}" if folder.exists() else "does not exist"
            raise SestonError(
                f"{folder} {problem}. Give a folder that `seston train` wrote, or the shipped "
                f"model's name: {some(NAMED_MODELS)}."
            )
        try:
            card = cls.model_validate(read_versioned(folder / CARD, FORMAT_VERSION))
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise SestonError(f"{folder / CARD} is damaged at '{place}'.") from error
        if task == "classify" != card.task:
            raise SestonError(
                f"{folder} is a detector, and this needs a classifier. Use it with "
                "`seston detect`, or score it on data with boxes."
            )
        if task == "detect" != card.task:
            raise SestonError(
                f"{folder} is a classifier, and this needs a detector. To label what `seston "
                "detect` finds, give it as --classifier."
            )
        return card

    def write(self, folder: Path) -> None:
        write_json(folder / CARD, self.model_dump(mode="json"))


def checksum(path: Path) -> str:
    digest = xxhash.xxh3_64()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
