"""Images with boxes, and the checks that every format's boxes pass."""

import os
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xxhash
from numpy.typing import NDArray
from PIL import ExifTags, Image

from seston.common.errors import SestonError, some
from seston.datasets.labelled import SPLIT_NAMES
from seston.sources.folders import as_text, stamp_files

type Boxes = NDArray[np.float32]
"""A row for each box: its class, then left, top, right and bottom."""

_LEAST_SHARE_INSIDE = 0.25


@dataclass(frozen=True)
class BoxedSet:
    name: str
    table: pd.DataFrame
    """Text columns `path`, `sample`, `split` and `label`, which is the image's rarest class."""
    files: list[str]
    boxes: list[Boxes]
    """As shares of each image's width and height."""
    classes: list[str]
    notes: list[str]

    def __len__(self) -> int:
        return len(self.table)

    def stamp(self) -> str:
        labels = self.table.to_csv().encode() + np.concatenate(self.boxes).tobytes()
        return xxhash.xxh3_64_hexdigest(labels) + stamp_files(self.files)


@dataclass
class Annotated:
    """One image, as a reader finds it."""

    file: Path
    split: str = ""
    sample: str = ""
    boxes: list[tuple[Any, ...]] = field(default_factory=list)
    """Each one's label and corners."""
    empty: list[str] = field(default_factory=list)
    """Where a box had no area."""

    @cached_property
    def size(self) -> tuple[int, int]:
        """Its width and height as it is shown."""
        try:
            with Image.open(self.file) as image:
                is_turned = (
                    image.format == "JPEG" and image.getexif().get(ExifTags.Base.Orientation, 1) > 4
                )
                return image.size[::-1] if is_turned else image.size
        except (OSError, Image.DecompressionBombError) as error:
            raise SestonError(f"{self.file} has boxes, but is missing or unreadable.") from error

    def add(self, place: str, label: str, corners: list[float], in_pixels: bool = True) -> None:
        """`place` names the file and row. A box may overhang the image, and is cut to it."""
        shares = np.array(corners, float) / (self.size * 2 if in_pixels else 1)
        sides = shares[2:] - shares[:2]
        if not np.isfinite(shares).all() or sides.min() < 0:
            raise bad_box(place, "has a negative size, or is not made of numbers")
        inside = shares.clip(0, 1)
        if sides.min() == 0:
            self.empty.append(place)
        elif np.prod(inside[2:] - inside[:2]) < _LEAST_SHARE_INSIDE * np.prod(sides):
            unit = "pixels" if in_pixels else "shares of it, from 0 to 1"
            raise bad_box(place, f"lies outside its image; its numbers should be {unit}")
        else:
            self.boxes.append((label, *inside.tolist()))


def bad_box(place: str, problem: str) -> SestonError:
    return SestonError(f"{place}: the box {problem}. Correct or remove it.")


def split_of(path: Path, root: Path) -> str:
    """From a folder or file such as `valid/` or `instances_train2017.json`."""
    words = (
        re.findall("[a-z]+", path.relative_to(root).as_posix().lower())
        if path.is_relative_to(root)
        else []
    )
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), "")


def assemble(root: Path, images: list[Annotated], order: list[str]) -> BoxedSet:
    """`order` is the format's own list of classes. Those that have no box are dropped."""
    counts = pd.Series([box[0] for image in images for box in image.boxes]).value_counts()
    if counts.empty:
        raise SestonError(f"{root} has no boxes. Draw some, or check that the labels are with it.")
    classes = [name for name in dict.fromkeys([*order, *sorted(counts.index)]) if name in counts]
    number = {name: at for at, name in enumerate(classes)}
    has_splits = any(image.split == "train" for image in images)
    rows = [
        (
            as_text(Path(os.path.relpath(image.file, root)).as_posix()),
            min((box[0] for box in image.boxes), key=counts.get, default=counts.index[0]),
            image.sample,
            (image.split or "train") * has_splits,
        )
        for image in images
    ]
    empty = [place for image in images for place in image.empty]
    return BoxedSet(
        str(root),
        pd.DataFrame(rows, columns=["path", "label", "sample", "split"], dtype=object),
        [str(image.file) for image in images],
        [
            np.array([(number[name], *rest) for name, *rest in image.boxes], np.float32).reshape(
                -1, 5
            )
            for image in images
        ],
        classes,
        [f"Left out, since they have no area: the boxes at {some(empty)}."] * bool(empty),
    )
