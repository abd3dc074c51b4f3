"""COCO: JSON files of images, categories and boxes in pixels."""

import json
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import read_text
from seston.datasets.boxes.boxed import Annotated, BoxedSet, assemble, bad_box, split_of
from seston.datasets.boxes.tree import Namesakes, Tree

_KEYS = (b'"images"', b'"annotations"', b'"categories"')


def read_coco(tree: Tree) -> BoxedSet | None:
    files = [
        file for file in tree.having(".json") if all(map(file.read_bytes().__contains__, _KEYS))
    ]
    if not files:
        return None
    pictures, order = Namesakes(tree.images()), list[str]()
    images: dict[Path, Annotated] = {}
    for file in files:
        try:
            own, names = _read(file, pictures, tree.root)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise SestonError(f"{file} is cut off, or is not COCO's JSON ({error}).") from error
        if repeated := images.keys() & own.keys():
            raise SestonError(f"{file} and another file both describe {min(repeated)}. Keep one.")
        images |= own
        order += names
    return assemble(tree.root, list(images.values()), order)


def _read(file: Path, pictures: Namesakes, root: Path) -> tuple[dict[Path, Annotated], list[str]]:
    content = json.loads(read_text(file))
    names = {category["id"]: str(category["name"]) for category in content["categories"]}
    images = {}
    for image in content["images"]:
        if not (found := pictures.nearest(image["file_name"], file)):
            raise SestonError(f"{file} lists {image['file_name']}, which is not under {root}.")
        images[image["id"]] = Annotated(found, split_of(file, root))
    for number, box in enumerate(content["annotations"], start=1):
        place = f"{file}, annotation {number}"
        if box.get("image_id") not in images or box.get("category_id") not in names:
            raise bad_box(place, "names an image or a category that is not listed")
        try:
            left, top, width, height = map(float, box["bbox"])
        except (ValueError, KeyError, TypeError) as error:
            raise bad_box(place, "should have four numbers as its bbox") from error
        if not box.get("iscrowd"):
            corners = [left, top, left + width, top + height]
            images[box["image_id"]].add(place, names[box["category_id"]], corners)
    return {image.file: image for image in images.values()}, list(names.values())
