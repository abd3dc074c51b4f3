"""YOLO: a text file for each image, with a class number and a box as shares on each line."""

import re
from pathlib import Path

import yaml

from seston.common.errors import SestonError, some
from seston.common.files import read_text
from seston.common.numbers import as_float
from seston.datasets.boxes.boxed import Annotated, BoxedSet, assemble, bad_box, split_of
from seston.datasets.boxes.tree import Tree

_NAME_FILES = ("classes.txt", "obj.names", "classes.names")


def read_yolo(tree: Tree) -> BoxedSet | None:
    texts = {_key(file, tree.root): file for file in tree.having(".txt")}
    if not texts:
        return None
    labels = {image: texts.pop(_key(image, tree.root), None) for image in tree.images()}
    names = _names(tree)
    # Class folders may have notes beside their pictures, and those are not boxes.
    if not any(file and (names or _holds_boxes(file)) for file in labels.values()):
        return None
    if orphans := [file for file in texts.values() if _holds_boxes(file)]:
        raise SestonError(f"These files have boxes, but no image: {some(orphans, 3)}.")
    images = [Annotated(image, split_of(image.parent, tree.root)) for image in labels]
    for image, file in zip(images, labels.values(), strict=True):
        for number, line in enumerate(read_text(file).splitlines() if file else [], start=1):
            if line.strip():
                _add(image, f"{file}, row {number}", line, names)
    return assemble(tree.root, images, list(names.values()))


def _key(file: Path, root: Path) -> tuple[str, ...]:
    parts = file.relative_to(root).with_suffix("").as_posix().casefold().split("/")
    return (*(part for part in parts[:-1] if part not in ("images", "labels")), parts[-1])


def _holds_boxes(file: Path) -> bool:
    with file.open("rb") as opened:
        return bool(re.match(rb"\s*\d+(\s+[-\d.,e]+){4}", opened.read(200)))


def _add(image: Annotated, place: str, line: str, names: dict[int, str]) -> None:
    number, *values = map(as_float, line.split())
    if not number.is_integer() or number < 0 or (names and int(number) not in names):
        raise bad_box(place, f"has the class '{line.split()[0]}', which is not one of the set's")
    if len(values) == 4:
        x, y, width, height = values
        corners = [x - width / 2, y - height / 2, x + width / 2, y + height / 2]
    elif len(values) >= 6 and len(values) % 2 == 0:  # An outline.
        corners = [edge(values[axis::2]) for edge in (min, max) for axis in (0, 1)]
    else:
        raise bad_box(place, "should be five numbers: class, x, y, width and height")
    image.add(place, names.get(int(number), f"class {number:g}"), corners, in_pixels=False)


def _names(tree: Tree) -> dict[int, str]:
    for file in tree.having(".yaml", ".yml"):
        try:
            # Every value as text, so that a class called `no` stays one.
            content = yaml.load(read_text(file), yaml.BaseLoader)
            names = content.get("names") if isinstance(content, dict) else None
            if isinstance(names, list | dict):
                pairs = names.items() if isinstance(names, dict) else enumerate(names)
                return {int(number): str(name) for number, name in pairs}
        except (yaml.YAMLError, ValueError) as error:
            raise SestonError(
                f"{file} is not valid YAML, or its names are not numbered."
            ) from error
    for file in tree.having(*_NAME_FILES):
        return dict(enumerate(filter(None, map(str.strip, read_text(file).splitlines()))))
    return {}
