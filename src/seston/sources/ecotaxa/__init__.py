"""EcoTaxa zips and folders, from a ZooScan, UVP or PlanktoScope, or from EcoTaxa itself."""

import math
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Self

from seston.common.errors import SestonError
from seston.sources.containers import Container
from seston.sources.ecotaxa.metadata import Acquisition, sample_facts
from seston.sources.ecotaxa.pieces import Piece, read_pieces
from seston.sources.ecotaxa.scale_bars import without_scale_bar
from seston.sources.folders import as_text, natural_order, stamp_files
from seston.sources.pictures import Pixels, UnreadablePicture, picture_hash
from seston.sources.sample import Damaged, Folder, Located, Object, Sample, Validation

_COMPARED = 5


@dataclass
class EcotaxaSample(Sample):
    """A sample's acquisitions may lie in several tables, and those in several files."""

    format = "ecotaxa"

    pieces: list[Piece] = field(default_factory=list)

    @classmethod
    def find(cls, folders: list[Folder]) -> Iterable[Sample]:
        by_path = {folder.path: folder for folder in folders}
        found: list[Sample] = []
        by_name: dict[str, list[EcotaxaSample]] = {}
        for folder in folders:
            for file in sorted(folder.having(".zip", ".tsv"), key=natural_order):
                source = folder.source(file)
                try:
                    pieces = read_pieces(folder.root / source)
                except SestonError as error:
                    name = as_text(f"{folder.root.name}/{source}")
                    found.append(Damaged(name, folder.root, source, failure=str(error)))
                    folder.is_claimed |= file.lower().endswith(".tsv")
                    continue
                folder.has_tables |= bool(pieces)
                for piece in pieces:
                    _claim_images(piece, by_path)
                    namesakes = by_name.setdefault(piece.sample, [])
                    if not any(sample._take(piece) for sample in namesakes):
                        namesakes.append(cls(piece.sample, folder.root, source, pieces=[piece]))
        return found + [sample._described() for samples in by_name.values() for sample in samples]

    @classmethod
    def reopen(cls, recorded: Located, root: Path, only: set[str] | None) -> Self:
        sample = cls(recorded.name, root, recorded.source)
        for source in (recorded.source, *recorded.parts):
            for piece in read_pieces(root / source):
                if piece.sample == recorded.name:
                    sample._take(piece)
        if not sample.pieces:
            raise SestonError(f"{sample.origin} no longer holds the sample '{sample.name}'.")
        return sample._described()

    def __len__(self) -> int:
        return sum(len(piece.objects) for piece in self.pieces)

    def objects(self) -> Iterator[Object]:
        # Where no split is known, the sample sheet can give one. Where some are, none can.
        unknown = math.nan if any(a.split for a in self._acquisitions) else 1.0
        taken = set()
        for piece in self.pieces:
            container = piece.container()
            kinds = {
                key: (acquisition.split or unknown, acquisition.may_have_scale_bars)
                for key, acquisition in piece.acquisitions.items()
            }
            for name, file, acquisition, label, reviewer in piece.objects.itertuples(index=False):
                weight, may_have_bar = kinds[acquisition]
                read = partial(_read, container, file, may_have_bar)
                validation = Validation(label, reviewer) if label else None
                unique = f"{acquisition}/{name}" if name in taken else name
                taken.add(name)
                yield Object(unique, read, acquisition, weight, validation=validation)

    def stamp(self) -> str:
        files = [str(piece.path) for piece in self.pieces]
        for piece in (piece for piece in self.pieces if piece.path.suffix.lower() != ".zip"):
            files += (f"{piece.path.parent}/{file}" for file in piece.objects["file"])
        return stamp_files(files)

    @property
    def _acquisitions(self) -> list[Acquisition]:
        return list({k: a for p in self.pieces for k, a in p.acquisitions.items()}.values())

    def _take(self, piece: Piece) -> bool:
        """Add a piece, unless it is of other water or repeats objects. Names alone prove little."""
        if self.pieces and _day_and_place(self.pieces[0]) != _day_and_place(piece):
            return False
        keys = _keys(piece)
        for at, own in enumerate(self.pieces):
            if not keys.isdisjoint(listed := _keys(own)):
                if keys != listed or _look_different(own, piece):
                    return False
                self.pieces[at], other = sorted([own, piece], key=_worth, reverse=True)
                self.notes += (f"{other.path} lists the same objects again, which count once.",)
                return True
        self.pieces.append(piece)
        return True

    def _described(self) -> Self:
        paths = dict.fromkeys(piece.path for piece in self.pieces)
        self.source, *parts = (_from_root(path, self.root) for path in paths)
        self.parts = tuple(parts)
        is_export = any(piece.is_export for piece in self.pieces)
        self.facts = sample_facts(self._acquisitions, len(self), is_export)
        if len({acquisition.split is None for acquisition in self._acquisitions}) > 1:
            self.notes += ("Some of its acquisitions lack acq_sub_part. Fill it in, in the table.",)
        if not any(piece.has_images for piece in self.pieces):
            self.failure = f"The images that {self.origin.name} lists are not with it."
        return self


def _read(container: Container, file: str, may_have_bar: bool) -> Pixels:
    pixels = container.picture(file)
    return without_scale_bar(pixels) if may_have_bar else pixels


def _claim_images(piece: Piece, folders: dict[Path, Folder]) -> None:
    if piece.path.suffix.lower() != ".zip" and piece.has_images:
        for relative in {file.rpartition("/")[0] for file in piece.objects["file"]}:
            if folder := folders.get(piece.path.parent / relative):
                folder.is_claimed = True


def _day_and_place(piece: Piece) -> tuple[object, ...]:
    facts = sample_facts(list(piece.acquisitions.values()), len(piece.objects), piece.is_export)
    return facts.time and facts.time.date(), facts.site


def _keys(piece: Piece) -> set[tuple[str, str]]:
    return set(
        zip(piece.objects["acquisition"].tolist(), piece.objects["name"].tolist(), strict=True)
    )


def _look_different(*pieces: Piece) -> bool:
    """By their first few pictures, where both can be read."""
    hashes = set()
    for piece in pieces:
        container, files = piece.container(), piece.objects.sort_values("name")["file"][:_COMPARED]
        with suppress(UnreadablePicture):
            hashes.add(tuple(picture_hash(container.picture(file)) for file in files))
    return len(hashes) > 1


def _worth(piece: Piece) -> tuple[bool, int]:
    """Of two listings of the same objects, keep the one with pictures and with more labels."""
    return piece.has_images, int((piece.objects["label"] != "").sum())


def _from_root(path: Path, root: Path) -> str:
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else os.fspath(path)
