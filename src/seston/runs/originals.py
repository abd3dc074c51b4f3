"""Find the pictures that a run's objects came from."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from seston.common.errors import SestonError
from seston.runs.run import Run
from seston.sources import FORMATS
from seston.sources.films import FilmSample
from seston.sources.pictures import Pixels, UnreadablePicture, picture_hash
from seston.sources.sample import Damaged, Object, Sample


def reopen(run: Run, name: str, moved_to: Path | None = None) -> Sample:
    """`moved_to` is where the input is now: the folder itself, or one that holds it."""
    stored = run.samples[name]
    has_moved = moved_to and not stored.has_film
    roots = [moved_to / stored.root.name, moved_to] if moved_to and has_moved else [stored.root]
    for root in roots if stored.has_film or stored.format != FilmSample.format else []:
        if (root / stored.source).exists():
            only = None if stored.is_whole else run.object_names(stored)
            return FORMATS[stored.format].reopen(stored, root.absolute(), only)
    if stored.failure:
        return Damaged.reopen(stored, stored.root, None)
    raise SestonError(
        f"The sample '{stored.name}' is not at {roots[-1] / stored.source}. "
        "If its folder has moved, give the new place with --root."
    )


class Originals:
    """Looks up objects, and is quickest when asked for one sample's at a time."""

    def __init__(self, run: Run, moved_to: Path | None = None) -> None:
        self._run = run
        self._moved_to = moved_to
        self._sample: str | None = None
        self._objects: dict[str, Object] = {}
        self.problems: list[str] = []
        """The objects that `each` had to skip, with the reason."""

    def each(self, pieces: Iterable[pa.Table]) -> Iterator[tuple[dict[str, Any], Object, Pixels]]:
        """Each row of the objects table, with its object and pixels."""
        for row in (row for piece in pieces for row in piece.to_pylist()):
            try:
                yield row, *self.fetch(row["sample"], row["object"], row["picture_hash"])
            except UnreadablePicture as error:
                self.problems.append(f"{row['sample']}/{row['object']}: {error}")

    def fetch(self, sample: str, name: str, expected_hash: int) -> tuple[Object, Pixels]:
        """The object and its pixels, but only if they are still those that were classified."""
        if sample != self._sample:
            reopened = reopen(self._run, sample, self._moved_to)
            found = reopened.objects() if reopened.is_countable else []
            self._sample, self._objects = sample, {item.name: item for item in found}
        if name not in self._objects:
            raise UnreadablePicture("it is no longer there")
        pixels = self._objects[name].read()
        if picture_hash(pixels) != expected_hash:
            raise UnreadablePicture("it has changed since it was classified")
        return self._objects[name], pixels
