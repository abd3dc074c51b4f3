"""Run an ONNX graph on the processor."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from seston.common.errors import SestonError
from seston.common.parallel import ordered_map
from seston.inference.card import Graph, checksum
from seston.sources.pictures import Pixels

type Floats = NDArray[np.float32]

PICTURES_PER_TASK = 32


class Outputs(NamedTuple):
    """A row for each picture."""

    scores: Floats
    """Before calibration."""
    features: Floats
    extras: Floats


class Session(Protocol):
    """A network on some device. Any number of threads may call it at once."""

    @property
    def inputs(self) -> Sequence[str]: ...

    def __call__(self, feed: dict[str, NDArray[np.generic]]) -> list[Floats]: ...


class OnnxSession:
    """Each call uses one core.

    A batch per core beats sharing a batch among cores: nothing waits, and it stays in cache.
    """

    def __init__(self, graph: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self.inputs = [item.name for item in self._session.get_inputs()]

    def __call__(self, feed: dict[str, NDArray[np.generic]]) -> list[Floats]:
        return self._session.run(None, feed)


class Engine:
    """A classifier's network."""

    def __init__(
        self, network: Path | Session, batch_size: int, pictures_per_task: int = PICTURES_PER_TASK
    ) -> None:
        self.batch_size, self.pictures_per_task = batch_size, pictures_per_task
        self._session = OnnxSession(network) if isinstance(network, Path) else network

    def run(self, squares: Pixels, sizes: Floats) -> Outputs:
        batches = (self._run(squares[rows], sizes[rows]) for rows in self._batches(len(squares)))
        return Outputs(*map(np.concatenate, zip(*batches, strict=True)))

    def run_on_all_cores(self, squares: Pixels, sizes: Floats, rows: NDArray[np.intp]) -> Floats:
        """The scores for chosen rows of a set that may be larger than memory."""
        batches = (rows[batch] for batch in self._batches(len(rows)))
        scores = ordered_map(lambda batch: self._run(squares[batch], sizes[batch]).scores, batches)
        return np.concatenate(list(scores))

    def feed(self, squares: Pixels, sizes: Floats) -> dict[str, NDArray[np.generic]]:
        """The graph's inputs. One that ignores sizes has no input for them."""
        available: dict[str, NDArray[np.generic]] = {"pixels": squares, "sizes": sizes}
        return {name: available[name] for name in self._session.inputs}

    def _batches(self, count: int) -> Iterator[slice]:
        return (slice(at, at + self.batch_size) for at in range(0, count, self.batch_size))

    def _run(self, squares: Pixels, sizes: Floats) -> Outputs:
        scores, features, *extras = self._session(self.feed(squares, sizes))
        return Outputs(scores, features, extras[0] if extras else scores[:, :0])


def checked_graph(folder: Path, graph: Graph) -> Path:
    path = folder / graph.file
    if not path.is_file() or checksum(path) != graph.checksum:
        raise SestonError(f"{path} is missing or damaged. Copy the model's folder again.")
    return path


def load_engine(folder: Path, graph: Graph) -> Engine:
    return Engine(checked_graph(folder, graph), graph.batch_size)
