"""Learning curves: how training and validation scores moved."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.special import log_softmax
from sklearn.metrics import f1_score, matthews_corrcoef

from seston.common.progress import quietly
from seston.common.tables import write_table
from seston.datasets.copies import Indices
from seston.inference.engine import Floats

_COLUMNS = [
    *("step", "seconds", "loss", "accuracy"),
    *("val_loss", "val_accuracy", "val_macro_f1", "val_mcc"),
]


@dataclass
class History:
    points: list[dict[str, float]] = field(default_factory=list)
    recent: list[tuple[float, float]] = field(default_factory=list)
    """Each step's loss and accuracy since the last point."""

    def add_point(self, step: int, seconds: float, scores: Floats, labels: Indices) -> None:
        """`scores` and `labels` are of validation images, and may be empty."""
        loss, accuracy = np.mean(self.recent, axis=0)
        point = {"step": step, "seconds": seconds, "loss": loss, "accuracy": accuracy}
        if len(labels):
            guesses = scores.argmax(axis=1)
            with quietly():
                point |= {
                    "val_loss": -log_softmax(scores, axis=1)[np.arange(len(labels)), labels].mean(),
                    "val_accuracy": np.mean(guesses == labels),
                    "val_macro_f1": f1_score(labels, guesses, average="macro"),
                    "val_mcc": matthews_corrcoef(labels, guesses),
                }
        self.points.append({name: round(float(value), 5) for name, value in point.items()})
        self.recent.clear()

    @property
    def latest_is_best(self) -> bool:
        ranks = [(p.get("val_accuracy", 0), -p.get("val_loss", 0)) for p in self.points]
        return ranks[-1] == max(ranks)

    def write(self, path: Path) -> None:
        schema = pa.schema((name, pa.float64()) for name in _COLUMNS)
        write_table(path, [pa.Table.from_pylist(self.points, schema)])
