"""Stream a run's countable objects in blocks that do not depend on how its parts were cut."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from seston.counting.beliefs import Beliefs
from seston.counting.films import FilmCount
from seston.datasets.copies import Indices
from seston.runs.decisions import NOT_OBJECTS, Key
from seston.runs.overrides import Overrides
from seston.runs.reasons import REASONS, UNCLASSIFIED, UNFAMILIAR
from seston.runs.run import Run, StoredSample
from seston.sources.pictures import hash_text

MOST_OBJECTS = 100_000
"""A larger sample's class mix is found for each stretch of this many objects."""

_MOST_SAMPLES = 2000
_COLUMNS = [*Overrides.COLUMNS, "weight", "biovolume_px", "top_classes", "top_scores"]


@dataclass(frozen=True)
class Block:
    objects: pa.Table
    """With people's decisions in place."""
    samples: Indices
    """The places of its samples, in the order that they were given."""
    owners: Indices
    """For each object, a place in `samples`."""
    beliefs: Beliefs
    """The model's alone: no decision has touched them."""
    is_unfamiliar: NDArray[np.bool_]

    @property
    def is_validated(self) -> NDArray[np.bool_]:
        return self.objects["validated"].to_numpy()

    @property
    def weights(self) -> NDArray[np.float64]:
        """1 where unknown. Such a sample has no concentration."""
        return np.nan_to_num(self.objects["weight"].to_numpy(), nan=1)

    def keys(self, rows: Indices) -> list[Key]:
        chosen = self.objects.select(["sample", "object", "picture_hash"]).take(rows)
        samples, names, hashes = (column.to_pylist() for column in chosen.columns)
        return list(zip(samples, names, map(hash_text, hashes), strict=True))

    def by_sample(self, columns: Any, width: int, amounts: Any = None) -> NDArray[Any]:
        """Add up each object's amount, in a row for each sample and its own column."""
        cells = self.owners * width + columns
        return np.bincount(cells, amounts, len(self.samples) * width).reshape(-1, width)

    def shared_out(self, amounts: NDArray[Any], beliefs: Beliefs, width: int) -> NDArray[Any]:
        """From amounts × objects to amounts × samples × labels."""
        sums = beliefs.matrix(width, self.owners).T @ amounts.T
        return sums.T.reshape(len(amounts), -1, width)


class Blocks:
    def __init__(self, run: Run, samples: list[StoredSample], overrides: Overrides) -> None:
        self._run, self._samples, self._overrides = run, samples, overrides
        self.labels = list(dict.fromkeys([*run.classes, UNCLASSIFIED, *overrides.labels]))
        """The model's classes first. None is renamed yet."""
        self.films: dict[str, FilmCount] = {}
        self._hash_sums = np.zeros(len(samples), np.uint64)

    def __iter__(self) -> Iterator[Block]:
        plain = [at for at, sample in enumerate(self._samples) if not sample.has_film]
        pieces = self._run.objects(_COLUMNS, [self._samples[at] for at in plain])
        held = next(pieces)
        for places, sizes in _packed((at, self._samples[at].scored) for at in plain):
            while len(held) < sum(sizes):
                held = pa.concat_tables([held, next(pieces)])
            yield self._block(held[: sum(sizes)], places, sizes)
            held = held[sum(sizes) :]
        for at, sample in enumerate(self._samples):
            if sample.has_film and len(tracks := self._counted_tracks(sample)):
                yield self._block(tracks, [at], [len(tracks)])

    def digests(self) -> dict[str, str]:
        """Once all are read: for each sample, a value that changes with its set of pictures."""
        sums = map(hash_text, self._hash_sums.tolist())
        return dict(zip((sample.name for sample in self._samples), sums, strict=True))

    def _counted_tracks(self, sample: StoredSample) -> pa.Table:
        objects = pa.concat_tables(self._run.objects(_COLUMNS, [sample]))
        labels = self._overrides.apply(objects).select(["object", "label"]).to_pandas()
        labels = labels.set_index("object")["label"]
        film = self.films[sample.name] = FilmCount.of(sample, labels[~labels.isin(NOT_OBJECTS)])
        return objects.filter(pc.is_in(objects["object"], pa.array(film.counted, pa.string())))

    def _block(self, objects: pa.Table, places: list[int], sizes: list[int]) -> Block:
        owners = np.repeat(np.arange(len(places)), sizes)
        starts = np.cumsum([0, *sizes[:-1]])
        self._hash_sums[places] += np.add.reduceat(objects["picture_hash"].to_numpy(), starts)
        is_unfamiliar = pc.equal(objects["reason"], REASONS[UNFAMILIAR]).to_numpy()
        classes, scores = (
            pc.list_flatten(objects[column]).to_numpy().reshape(len(objects), -1)
            for column in ("top_classes", "top_scores")
        )
        beliefs = Beliefs(classes, scores.astype(np.float32))
        if shares := self._run.class_shares:
            beliefs = beliefs.adjusted(owners, np.array(shares), has_say=~is_unfamiliar)
        return Block(
            self._overrides.decided(objects), np.array(places), owners, beliefs, is_unfamiliar
        )


def _packed(samples: Iterable[tuple[int, int]]) -> Iterator[tuple[list[int], list[int]]]:
    """From each sample's place and size, the places in each block and their sizes there."""
    places: list[int] = []
    sizes: list[int] = []
    filled = 0
    for place, total in samples:
        for start in range(0, total, MOST_OBJECTS):
            size = min(MOST_OBJECTS, total - start)
            if filled + size > MOST_OBJECTS or len(places) == _MOST_SAMPLES:
                yield places, sizes
                places, sizes, filled = [], [], 0
            places.append(place)
            sizes.append(size)
            filled += size
    if places:
        yield places, sizes
