"""A few inputs with known answers, to check a quick engine on the machine where it runs."""

from pathlib import Path
from typing import NamedTuple, Self
from zipfile import BadZipFile

import numpy as np

from seston.common.errors import SestonError
from seston.inference.card import PROBES, Calibration
from seston.inference.engine import Engine, Floats
from seston.sources.pictures import Pixels

COUNT = 4
PICTURES = 64


class Probes(NamedTuple):
    squares: Pixels
    sizes: Floats
    exact: Floats
    """The float graph's scores."""
    quick: Floats
    """The first graph's, on the machine where it was validated."""

    @classmethod
    def of(cls, squares: Pixels, sizes: Floats, exact: Engine, quick: Engine) -> Self:
        """Patchworks of `PICTURES` training pictures, so that the model gives none of them away."""
        bands = np.arange(squares.shape[1]) * 4 // squares.shape[1]
        sources = 16 * np.arange(COUNT)[:, None, None] + 4 * bands[:, None] + bands
        inputs = squares[sources, *np.indices(sources.shape[1:])], sizes[:COUNT]
        return cls(*inputs, exact.run(*inputs).scores, quick.run(*inputs).scores)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (folder / PROBES).exists():
            return None
        try:
            with np.load(folder / PROBES) as stored:
                return cls(**stored)
        except (ValueError, TypeError, EOFError, BadZipFile) as error:
            raise SestonError(f"{folder / PROBES} is damaged. Copy the model again.") from error

    def write(self, folder: Path) -> None:
        np.savez_compressed(folder / PROBES, **self._asdict())

    def gap(self, engine: Engine, expected: Floats, calibration: Calibration) -> float:
        """How far the engine's scores typically lie from those, in log-odds."""
        scores = engine.run(self.squares, self.sizes).scores
        return float(np.sqrt(np.mean((scores - expected) ** 2))) / calibration.temperature
