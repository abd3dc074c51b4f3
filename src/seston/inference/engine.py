"""Run an ONNX graph on the processor."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from seston.common.parallel import ordered_map
from seston.sources.pictures import Pixels

Floats = NDArray[np.float32]


class Engine:
    """Each call uses one core, and any number of threads may call at once.

    A batch per core beats sharing a batch among cores: nothing waits, and it stays in cache.
    """

    def __init__(self, graph: Path, batch_size: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self.batch_size = batch_size
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [item.name for item in self._session.get_inputs()]

    def run(self, squares: Pixels, sizes: Floats, output: str = "scores") -> Floats:
        """One row of `scores` (before calibration) or of `features` for each picture."""
        return np.concatenate(
            [self._run(squares[rows], sizes[rows], output) for rows in self._batches(len(squares))]
        )

    def run_on_all_cores(
        self, squares: Pixels, sizes: Floats, rows: NDArray[np.intp], output: str = "scores"
    ) -> Floats:
        """The same for chosen rows of a set that may be larger than memory."""
        batches = (rows[batch] for batch in self._batches(len(rows)))
        results = ordered_map(
            lambda batch: self._run(squares[batch], sizes[batch], output), batches
        )
        return np.concatenate(list(results))

    def feed(self, squares: Pixels, sizes: Floats) -> dict[str, object]:
        """The graph's inputs. One that ignores sizes has no input for them."""
        available = {"pixels": squares, "sizes": sizes}
        return {name: available[name] for name in self._inputs}

    def _batches(self, count: int) -> Iterator[slice]:
        return (slice(at, at + self.batch_size) for at in range(0, count, self.batch_size))

    def _run(self, squares: Pixels, sizes: Floats, output: str) -> Floats:
        return self._session.run([output], self.feed(squares, sizes))[0]
