"""The objects whose features are at hand: all of a small run, and a random part of a large one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from seston.common.errors import SestonError
from seston.common.files import replacing
from seston.datasets.copies import Indices
from seston.evaluation.light_head import clusters
from seston.inference.engine import Floats
from seston.inference.features import Reduction, features_of
from seston.inference.model import Model
from seston.inference.shipped import GENERAL_MODEL
from seston.page.catalogue import Catalogue
from seston.runs import schema

MOST_OBJECTS = 20_000

_MOST_UNFAMILIAR = 5000


class Pool:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        shuffled = np.argsort(catalogue.hashes)
        unfamiliar = shuffled[catalogue.is_unfamiliar[shuffled]]
        self.rows: Indices = np.union1d(shuffled[:MOST_OBJECTS], unfamiliar[:_MOST_UNFAMILIAR])
        self.done, self.problem = 0.0, ""
        self.is_ready = self._is_stopping = False
        self.features: Floats = np.empty((0, 0), np.float32)

    @contextmanager
    def filling(self) -> Iterator[None]:
        """The page works meanwhile, without clusters, look-alikes and proposals."""
        thread = threading.Thread(target=self._fill, daemon=True)
        thread.start()
        try:
            yield
        finally:  # A thread that outlives the command fails as Python shuts down.
            self._is_stopping = True
            thread.join()

    def places(self, rows: Indices) -> Indices:
        """Where rows are in `features`. Those that it lacked are added."""
        if len(lacking := np.setdiff1d(rows, self.rows)):
            computed = self._reduce(np.concatenate(list(self._compute(lacking))))
            self.features = np.vstack([self.features, computed])
            self.rows = np.append(self.rows, lacking)
        order = np.argsort(self.rows)
        return order[self.rows.searchsorted(rows, sorter=order)]

    def _fill(self) -> None:
        if not len(self.rows):
            return
        try:
            self._model = _model(self._catalogue)
            raw = self._cached(
                self._catalogue.run.folder / schema.FEATURES / f"{self._model.card.identity}.npz"
            )
        except SestonError as error:
            self.problem = str(error)
            return
        self._reduce = Reduction(raw)
        self.features = self._reduce(raw)
        self.cluster_of, self.off_centre = np.full(len(raw), -1), np.zeros(len(raw), np.float32)
        is_unfamiliar = self._catalogue.is_unfamiliar[self.rows]
        for is_part in filter(np.any, (~is_unfamiliar, is_unfamiliar)):
            numbers, self.off_centre[is_part] = clusters(self.features[is_part])
            self.cluster_of[is_part] = numbers + self.cluster_of.max() + 1
        self.is_ready = True

    def _cached(self, path: Path) -> Floats:
        hashes = self._catalogue.hashes[self.rows]
        with suppress(OSError, ValueError, KeyError, BadZipFile), np.load(path) as cache:
            if np.array_equal(cache["hashes"], hashes):
                return cache["features"]
        batches = []
        for batch in self._compute(self.rows):
            if self._is_stopping:
                raise SestonError("The review has ended.")
            batches.append(batch.astype(np.float16))
            self.done += len(batch) / len(self.rows)
        raw: Any = np.concatenate(batches)
        if np.isfinite(raw[:, 0]).all():
            with suppress(OSError), replacing(path) as scratch, scratch.open("wb") as file:
                np.savez(file, hashes=hashes, features=raw)
        return raw

    def _compute(self, rows: Indices) -> Iterator[Floats]:
        return features_of(
            self._model, [partial(self._catalogue.read, row) for row in rows.tolist()]
        )


def _model(catalogue: Catalogue) -> Model:
    """The run's own classifier if it is still where it was, or else the general network."""
    recorded = catalogue.run.settings["model"]
    with suppress(SestonError):
        model = recorded["path"] and Model(Path(recorded["path"]))
        if model and recorded["identity"].startswith(model.card.identity):
            return model
    return Model(GENERAL_MODEL)
