"""Find the pictures that a run's objects came from."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from seston.common.errors import SestonError
from seston.runs.run import Run, StoredSample
from seston.sources import FORMATS
from seston.sources.films import FilmSample
from seston.sources.pictures import Pixels, UnreadablePicture, picture_hash
from seston.sources.sample import Damaged, Object, Sample

_SAMPLES_KEPT_OPEN = 16


def reopen(run: Run, name: str, moved_to: Path | None = None) -> Sample:
    """`moved_to` is where the input is now: the folder itself, or one that holds it."""
    stored = run.samples[name]
    if stored.failure and (stored.format == FilmSample.format or not stored.origin.exists()):
        return Damaged.reopen(stored, stored.root, None)
    only = None if stored.is_whole else run.object_names(stored)
    return FORMATS[stored.format].reopen(stored, _root(stored, moved_to), only)


def _root(stored: StoredSample, moved_to: Path | None) -> Path:
    has_moved = moved_to is not None and not stored.has_film
    roots = [moved_to / stored.root.name, moved_to] if moved_to and has_moved else [stored.root]
    for root in roots:
        if (root / stored.source).exists():
            return root.absolute()
    raise SestonError(
        f"The sample '{stored.name}' is not at {roots[-1] / stored.source}. "
        "If its folder has moved, give the new place with --root."
    )


class Originals:
    """Looks up objects. Safe across threads."""

    def __init__(self, run: Run, moved_to: Path | None = None) -> None:
        self._run = run
        self._moved_to = moved_to
        self._objects = lru_cache(_SAMPLES_KEPT_OPEN)(self._all_objects)
        self.problems: list[str] = []
        """The objects that `each` had to skip, with the reason."""

    def each(self, pieces: Iterable[pa.Table]) -> Iterator[tuple[dict[str, Any], Object, Pixels]]:
        """Each row of the objects table, with its object and pixels."""
        for row in (row for piece in pieces for row in piece.to_pylist()):
            try:
                yield row, *self.fetch(row["sample"], row["object"], row["picture_hash"], True)
            except UnreadablePicture as error:
                self.problems.append(f"{row['sample']}/{row['object']}: {error}")

    def fetch(
        self, sample: str, name: str, expected_hash: int, in_order: bool = False
    ) -> tuple[Object, Pixels]:
        """The object and its pixels, but only if they are still those that were classified.

        `in_order` says that the sample's other objects will follow, so it pays to list them all.
        """
        stored, item = self._run.samples[sample], None
        if not in_order:
            item = FORMATS[stored.format].pick(stored, _root(stored, self._moved_to), name)
        if not (item := item or self._objects(sample).get(name)):
            raise UnreadablePicture("it is no longer there")
        pixels = item.read()
        if picture_hash(pixels) != expected_hash:
            raise UnreadablePicture("it has changed since it was classified")
        return item, pixels

    def read(self, sample: str, name: str, expected_hash: int) -> Pixels:
        return self.fetch(sample, name, expected_hash)[1]

    def _all_objects(self, sample: str) -> dict[str, Object]:
        reopened = reopen(self._run, sample, self._moved_to)
        return {item.name: item for item in reopened.objects()} if reopened.is_countable else {}
