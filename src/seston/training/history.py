"""Learning curves: how training and validation scores moved."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa

from seston.common.tables import write_table

_COLUMNS = [
    *("step", "seconds", "loss", "accuracy"),
    *("val_loss", "val_accuracy", "val_macro_f1", "val_mcc"),
]


@dataclass
class History:
    points: list[dict[str, float]] = field(default_factory=list)
    recent: list[dict[str, float]] = field(default_factory=list)
    """Each step's scores since the last point."""

    def add_point(self, step: int, seconds: float, validation: dict[str, float]) -> None:
        means = {name: np.mean([scores[name] for scores in self.recent]) for name in self.recent[0]}
        point = {"step": step, "seconds": seconds, **means, **validation}
        self.points.append({name: round(float(value), 5) for name, value in point.items()})
        self.recent.clear()

    @property
    def latest_is_best(self) -> bool:
        ranks = [(p.get("val_accuracy", 0), -p.get("val_loss", 0)) for p in self.points]
        return ranks[-1] == max(ranks)

    def write(self, path: Path) -> None:
        schema = pa.schema((name, pa.float64()) for name in _COLUMNS)
        write_table(path, [pa.Table.from_pylist(self.points, schema)])
