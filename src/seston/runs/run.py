"""Read a run folder, a part at a time."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from seston.common.errors import SestonError, some
from seston.common.files import read_versioned
from seston.runs import schema
from seston.runs.sheet import SampleIndex, Sheet, corrected
from seston.runs.strangeness import Strangeness
from seston.sources.facts import SampleFacts, Survey
from seston.sources.films import FilmSample
from seston.sources.sample import Damaged, Located

_LISTED_ALIKE = 5


class Stretch(NamedTuple):
    part: int
    offset: int
    rows: int


@dataclass(kw_only=True)
class StoredSample(Located):
    format: str
    stamp: str
    total: int
    survey: Survey = field(default_factory=Survey)
    stretches: list[Stretch] = field(default_factory=list)
    strangeness: Strangeness = field(default_factory=Strangeness)
    unreadable: dict[str, str] = field(default_factory=dict)
    """The reason, by object."""

    @property
    def has_film(self) -> bool:
        return self.format == FilmSample.format and not self.failure

    @property
    def scored(self) -> int:
        return sum(stretch.rows for stretch in self.stretches)

    @property
    def done(self) -> int:
        return self.scored + len(self.unreadable)

    def unreadable_lines(self) -> list[str]:
        """Its failure, or each lost object. Many that were lost in one way share a line."""
        alike = defaultdict(list)
        for name, reason in self.unreadable.items():
            alike[reason].append(name)
        return [f"{self.name}: {loss}" for loss in (self.failure, *self.losses) if loss] + [
            f"{self.name}/{name}: {reason}"
            for reason, names in alike.items()
            for name in (names if len(names) <= _LISTED_ALIKE else [some(names, 1)])
        ]

    @property
    def status(self) -> str:
        if self.failure or self.done < self.total or (self.total and not self.scored):
            return "failed"
        return "incomplete" if self.unreadable or self.losses else "ok"


def is_run(path: Path) -> bool:
    return (path / schema.SETTINGS).is_file()


def part_numbers(folder: Path) -> list[int]:
    return sorted(int(path.stem) for path in folder.glob("[0-9]" * 8 + ".parquet"))


class Run:
    """A run as it stood when it was opened. A writer may go on adding to it."""

    def __init__(self, folder: Path) -> None:
        if not is_run(folder):
            problem = "is not a run" if folder.exists() else "does not exist"
            raise SestonError(f"{folder} {problem}. Give a folder that `seston classify` wrote.")
        self.folder = folder
        self.settings = read_versioned(folder / schema.SETTINGS, schema.FORMAT_VERSION)
        self.samples: dict[str, StoredSample] = {}
        self._damaged: dict[Path, str] = {}
        for part in part_numbers(folder / schema.SAMPLE_PARTS):
            if part >= self.settings["first_part"]:
                for row in self._read(schema.SAMPLE_PARTS, part, schema.SAMPLES.names).to_pylist():
                    self._replay(part, row)
        for name, given in Sheet.stored(folder).given(self.samples).items():
            sample = self.samples[name]
            sample.facts, sample.survey = corrected(sample.facts, given), corrected(Survey(), given)

    @property
    def is_measured(self) -> bool:
        return self.settings["measure"]

    @property
    def classes(self) -> list[str]:
        return self.settings["model"]["classes"]

    @property
    def model_identity(self) -> str:
        """Of what labelled its objects. How it was used, and any detector, follow a space."""
        return self.settings["model"]["identity"].partition(" ")[0]

    @property
    def abstains(self) -> bool:
        """Whether its model can leave objects unclassified, and so tell drift."""
        return self.settings["model"].get("abstains", False)

    @property
    def class_shares(self) -> list[float] | None:
        """The mix that its scores assume, if they are to be adjusted to each sample's."""
        return self.settings["model"].get("class_shares")

    @property
    def extra_columns(self) -> list[str]:
        """What the model adds to the objects table."""
        return self.settings["model"]["extra_columns"]

    def objects(
        self, columns: Sequence[str], samples: Iterable[StoredSample] | None = None
    ) -> Iterator[pa.Table]:
        """The objects in source order, in pieces of bounded size. There is at least one piece."""
        stretches = _joined(self.samples.values() if samples is None else samples)
        if not stretches:
            extras = [pa.field(name, pa.float32()) for name in self.extra_columns]
            yield pa.schema([*schema.OBJECTS, *extras]).empty_table().select(columns)
        loaded, table = None, None
        for part, offset, rows in stretches:
            if table is None or part != loaded:
                loaded, table = part, self._read(schema.OBJECT_PARTS, part, columns)
            yield table.slice(offset, rows)

    def matching(self, patterns: str | Iterable[str]) -> list[StoredSample]:
        """The samples that a user named, with `*` for anything. No name at all means every one."""
        index, names = SampleIndex(self.samples), set[str]()
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            if not (found := index.find(pattern)):
                raise SestonError(f"No sample in {self.folder} matches '{pattern}'.")
            names.update(found)
        return [sample for name, sample in self.samples.items() if name in names or not names]

    def object_names(self, sample: StoredSample) -> set[str]:
        pieces = self.objects(["object"], [sample])
        return {name for piece in pieces for name in piece["object"].to_pylist()} | {
            *sample.unreadable
        }

    def _replay(self, part: int, row: dict[str, Any]) -> None:
        name, root = row["sample"], Path(os.fsdecode(row["root"]))
        if row["format"] == FilmSample.format:
            root = self.folder.absolute()  # Its crops move with the run.
        if row["begins"]:
            self._begin(_stored_sample(row, root))
        if name not in self.samples:
            raise SestonError(f"{self.folder} has lost files. Classify again with --overwrite.")
        sample = self.samples[name]
        sample.root, sample.stamp = root, row["stamp"]
        sample.unreadable.update(row["unreadable"])
        if row["rows"]:
            sample.stretches.append(Stretch(part, row["offset"], row["rows"]))
            own = Strangeness(*(row[name] for name in Strangeness._fields))
            sample.strangeness = sample.strangeness.plus(own)

    def _begin(self, sample: StoredSample) -> None:
        """A file that was once too damaged to read is forgotten when it has been mended."""
        if sample.format == Damaged.format:
            self._damaged[sample.origin] = sample.name
        elif self._damaged:
            for source in (sample.source, *sample.parts):
                self.samples.pop(self._damaged.pop(sample.root / source, ""), None)
        self.samples[sample.name] = sample

    def _read(self, table: str, part: int, columns: Sequence[str]) -> pa.Table:
        path = self.folder / table / schema.part_name(part)
        try:
            with path.open("rb") as file:
                return pq.ParquetFile(file).read(columns, use_threads=False)
        except (pa.ArrowException, FileNotFoundError) as error:
            raise SestonError(
                f"{path} is missing or damaged. Classify again with --overwrite, "
                "which keeps people's decisions."
            ) from error


def _stored_sample(row: dict[str, Any], root: Path) -> StoredSample:
    facts: dict[str, Any] = {fact: row[fact] for fact in schema.FACTS} | {
        "needs": tuple(row["needs"])
    }
    return StoredSample(
        row["sample"],
        root,
        os.fsdecode(row["source"]),
        SampleFacts(**facts),
        tuple(map(os.fsdecode, row["parts"])),
        notes=tuple(row["notes"]),
        losses=tuple(row["losses"]),
        **{
            key: row[key] for key in ("is_whole", "failure", "left_out", "format", "stamp", "total")
        },
    )


def _joined(samples: Iterable[StoredSample]) -> list[Stretch]:
    """Merge neighbours, so that many small samples are read as one piece."""
    joined: list[Stretch] = []
    for stretch in (stretch for sample in samples for stretch in sample.stretches):
        last = joined[-1] if joined else None
        if last and (last.part, last.offset + last.rows) == (stretch.part, stretch.offset):
            joined[-1] = last._replace(rows=last.rows + stretch.rows)
        else:
            joined.append(stretch)
    return joined
