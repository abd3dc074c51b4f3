"""A run's `films` folder. What cannot be made again is never removed from it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import xxhash

from seston.common.files import replacing
from seston.common.names import safe_name
from seston.runs import schema
from seston.runs.decisions import has_decisions
from seston.sources.films import Film, FilmSample
from seston.sources.sample import Located


class FilmShelf:
    def __init__(self, run: Path) -> None:
        self._run = run.absolute()

    def films(self) -> Iterator[Film]:
        return map(Film, sorted((self._run / schema.FILMS).glob("[!.]*.zip")))

    def sample(self, name: str) -> FilmSample:
        return FilmSample.reopen(self._place(name), self._run, None)

    def failed(self, name: str, failure: str) -> FilmSample:
        return FilmSample(name, self._run, self._place(name).source, failure=failure)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        path = self._place(name).origin
        with replacing(path) as scratch:
            yield scratch
            if path.exists() and has_decisions(self._run, name):
                stamp = xxhash.xxh3_64_hexdigest(Film(path).about["identity"].encode())
                _copy(path, path.parent / "reviewed" / f"{stamp} {path.name}")

    def take(self, sample: FilmSample) -> FilmSample:
        """Copy in another run's film."""
        if sample.origin.resolve() != self._place(sample.name).origin.resolve():
            with self.writing(sample.name) as scratch:
                shutil.copyfile(sample.origin, scratch)
        return self.sample(sample.name)

    def _place(self, name: str) -> Located:
        # The hash keeps names apart that differ only in letter case.
        file = f"{safe_name(name)}.{xxhash.xxh32_hexdigest(name.encode())}.zip"
        return Located(name, self._run, f"{schema.FILMS}/{file}")


def _copy(source: Path, target: Path) -> None:
    with replacing(target) as scratch:
        shutil.copyfile(source, scratch)
