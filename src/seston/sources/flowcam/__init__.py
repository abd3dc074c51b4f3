"""FlowCam runs from VisualSpreadsheet 4: a list of particles, and collages of their pictures."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from seston.common.errors import SestonError
from seston.sources.flowcam.collages import Collages
from seston.sources.flowcam.particles import read_particles, run_of_table
from seston.sources.flowcam.side_files import SIDE_FILES, read_facts, read_labels
from seston.sources.folders import as_text, stamp_files
from seston.sources.sample import Folder, Located, Object, Sample, Validation


@dataclass
class FlowcamRun(Sample):
    format = "flowcam"

    count: int = 0

    @classmethod
    def find(cls, folders: list[Folder]) -> Iterable[Self]:
        for folder in folders:
            # A run's list and its CSV export hold the same particles, and the list comes first.
            has_collages = not folder.is_whole or folder.having(".tif", ".tiff")
            tables = sorted(folder.having(".lst")) + sorted(
                folder.having(".csv") * bool(has_collages)
            )
            runs: dict[str, str] = {}
            for table in tables:
                if run := run_of_table(folder.path / table):
                    runs.setdefault(run, table)
            folder.is_claimed |= bool(runs)
            for run, table in runs.items():
                yield cls(as_text(run), folder.root, folder.source(table))._opened()

    @classmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Self:
        return cls(recorded.name, root, recorded.source)._opened()

    def __len__(self) -> int:
        return self.count

    def objects(self) -> Iterator[Object]:
        labels, collages = read_labels(self._stem), Collages(self.origin.parent)
        for particle in read_particles(self.origin).rows:
            validation = Validation(labels[particle.id]) if particle.id in labels else None
            read, read_mask = collages.readers(particle)
            yield Object(particle.id, read, validation=validation, read_mask=read_mask)

    def stamp(self) -> str:
        collages = sorted(p for p in self.origin.parent.iterdir() if p.suffix.lower() == ".tif")
        beside = [f"{self._stem}{ending}" for ending in SIDE_FILES]
        return stamp_files(map(str, [self.origin, *beside, *collages]))

    @property
    def _stem(self) -> Path:
        return self.origin.with_name(run_of_table(self.origin) or self.origin.stem)

    def _opened(self) -> Self:
        try:
            particles = read_particles(self.origin)
            self.facts, self.notes = read_facts(self._stem, particles)
            read_labels(self._stem)
            self.count = len(particles.rows)
        except SestonError as error:
            self.failure = str(error)
        except OSError as error:
            self.failure = f"{error.filename} cannot be opened ({error.strerror})."
        return self
