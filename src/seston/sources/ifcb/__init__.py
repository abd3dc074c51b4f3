"""Imaging FlowCytobot bins: a header, a table of triggers and a file of pictures."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Self

from seston.common.errors import SestonError, some
from seston.common.parallel import ordered_map
from seston.sources.facts import SampleFacts
from seston.sources.folders import as_text, stamp_files
from seston.sources.ifcb.adc import Adc, read_adc, read_line
from seston.sources.ifcb.annotations import read_annotations
from seston.sources.ifcb.header import Header
from seston.sources.ifcb.names import BinName, parse_name
from seston.sources.ifcb.pictures import Layout, read_object
from seston.sources.ifcb.volume import measure_volume
from seston.sources.sample import Damaged, Folder, Located, Object, Sample, Validation, unreadable

_SUFFIXES = (".adc", ".hdr", ".roi")
_RENAMED = "Only its name gives a bin's time. Name its files as in D20130526T095207_IFCB013."
_LEAST_PLAUSIBLE_ML = 0.1
_LONGEST_RUN_SECONDS = 1500


@dataclass
class IfcbBin(Sample):
    format = "ifcb"

    count: int = 0
    annotations: list[Path] = field(default_factory=list)
    files_agree: bool = False
    """Whether the table and the pictures end at the same place."""
    has_ended: bool = False
    """Whether the header's run time, which is written last, fits the table."""

    @classmethod
    def find(cls, folders: list[Folder]) -> Iterable[Sample]:
        annotations, bins = defaultdict(list), []
        for folder in folders:
            for file in folder.having(".mat"):
                annotations[file[:-4].upper()].append(folder.path / file)
            named = {file[:-4]: file for file in sorted(folder.having(*_SUFFIXES), reverse=True)}
            bins += [
                cls(name.text, folder.root, folder.source(_sibling(file, ".adc")))
                for stem, file in named.items()
                if (name := parse_name(stem))
            ]
            yield from (
                Damaged(
                    as_text(f"{folder.root.name}/{source}"), folder.root, source, failure=_RENAMED
                )
                for file in folder.having(".roi")
                if not parse_name(file[:-4]) and _sibling(file, ".adc") in folder.files
                for source in [folder.source(file)]
            )
        yield from ordered_map(lambda found: found._opened(annotations.get(found.name, [])), bins)

    @classmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Self:
        return cls(recorded.name, root, recorded.source)._opened([])

    @classmethod
    def pick(cls, recorded: Located, root: Path, name: str) -> Object | None:
        bin_ = cls(recorded.name, root, recorded.source)
        if bin_._name.is_old or not (roi := bin_._file(".roi")).exists():
            return None  # Only its neighbours can say whether an old image is stitched.
        line = read_line(bin_._file(".adc"), int(name.rpartition("_")[2]))
        boxes = next(Layout(line, size := roi.stat().st_size).objects(), (0, []))[1]
        return Object(name, partial(read_object, str(roi), size, boxes))

    def __len__(self) -> int:
        return self.count

    def objects(self) -> Iterator[Object]:
        # The table is read again, so that an archive's bins need not all be in memory.
        roi = self._file(".roi")
        try:
            layout = Layout(self._adc(), roi.stat().st_size)
            labels = read_annotations(self.annotations)
        except (SestonError, OSError) as error:
            lost = partial(unreadable, f"its bin can no longer be read ({error})")
            yield from (Object(f"{self.name}_#{n + 1}", lost) for n in range(self.count))
            return
        for number, boxes in layout.objects():
            read = partial(read_object, str(roi), layout.size, boxes)
            validation = Validation(labels[number]) if number in labels else None
            yield Object(f"{self.name}_{number:05d}", read, validation=validation)

    def stamp(self) -> str:
        return stamp_files(map(str, [*map(self._file, _SUFFIXES), *self.annotations]))

    @property
    def settling_seconds(self) -> float:
        if self.failure or not self.files_agree:
            return math.inf
        return 1 if self.has_ended else _LONGEST_RUN_SECONDS

    @property
    def own_files(self) -> list[str]:
        return [self._file(suffix).name for suffix in _SUFFIXES]

    @property
    def _name(self) -> BinName:
        name = parse_name(self.name)
        assert name is not None
        return name

    def _file(self, suffix: str) -> Path:
        return self.root / _sibling(self.source, suffix)

    def _adc(self) -> Adc:
        return read_adc(self._file(".adc"), self._name.is_old)

    def _opened(self, annotations: list[Path]) -> Self:
        self.annotations = annotations
        self.facts = SampleFacts(time=self._name.time, instrument=self._name.instrument)
        try:
            self._describe()
        except SestonError as error:
            self.failure = str(error)
        except OSError as error:
            self.failure = f"{error.filename} cannot be opened ({error.strerror})."
        return self

    def _describe(self) -> None:
        absent = [self._file(s).name for s in (".adc", ".roi") if not self._file(s).exists()]
        if absent:
            self.failure = f"The bin lacks {some(absent)}."
        if not self._file(".adc").exists():
            return
        header, adc = Header.read(self._file(".hdr")), self._adc()
        layout = Layout(adc, 0 if absent else self._file(".roi").stat().st_size)
        volume = measure_volume(self._name, header, adc)
        latitude, longitude = header.position(self._name.time)
        self.count, self.notes = len(layout), volume.notes
        self.files_agree, self.has_ended = layout.fits_file, volume.has_ended
        self.facts = replace(
            self.facts,
            latitude=latitude,
            longitude=longitude,
            imaged_ml=volume.ml,
            volume_source=volume.source,
        )
        if not absent:
            self.notes += layout.check(self._file(".roi").name)
        if header.is_beads:
            self.left_out = "it is a calibration run with beads"
        elif not self.count and (volume.ml or 0) < _LEAST_PLAUSIBLE_ML:
            self.left_out = "it is an aborted run, with no images and no plausible volume"
        read_annotations(self.annotations)


def _sibling(file: str, suffix: str) -> str:
    """Another of the bin's files, in the same letter case."""
    path = PurePosixPath(file)
    return path.with_suffix(suffix.upper() if path.suffix.isupper() else suffix).as_posix()
