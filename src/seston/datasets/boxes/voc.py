"""Pascal VOC: an XML file for each image, with corners in pixels that count from 1."""

from pathlib import Path
from xml.etree import ElementTree

from seston.common.errors import SestonError
from seston.common.files import read_text
from seston.common.numbers import as_float
from seston.datasets.boxes.boxed import Annotated, BoxedSet, assemble, bad_box, split_of
from seston.datasets.boxes.tree import Namesakes, Tree
from seston.datasets.labelled import SPLIT_NAMES


def read_voc(tree: Tree) -> BoxedSet | None:
    files = [file for file in tree.having(".xml") if b"<annotation" in file.read_bytes()[:1000]]
    if not files:
        return None
    pictures, listed = Namesakes(tree.images()), _listed_splits(tree)
    images: dict[Path, Annotated] = {}
    for file in files:
        try:
            content = ElementTree.fromstring(read_text(file))
        except ElementTree.ParseError as error:
            raise SestonError(f"{file} is cut off or damaged ({error}).") from error
        found = pictures.nearest(file.name, file) or pictures.nearest(
            content.findtext("filename", ""), file
        )
        if not found:
            raise SestonError(f"{file} has boxes, but no image.")
        image = images.setdefault(found, Annotated(found))
        for number, box in enumerate(content.findall("object"), start=1):
            place, name = f"{file}, object {number}", box.findtext("name", "").strip()
            if not name:
                raise bad_box(place, "has no name")
            edges = ("xmin", "ymin", "xmax", "ymax")
            left, top, right, bottom = (as_float(box.findtext(f"bndbox/{e}", "")) for e in edges)
            image.add(place, name, [left - 1, top - 1, right, bottom])
    # Labelling tools write no file for an image without objects.
    folders = {file.parent for file in images}
    kept = [images.get(file) or Annotated(file) for file in tree.images() if file.parent in folders]
    for image in kept:
        image.split = listed.get(image.file.stem) or split_of(image.file.parent, tree.root)
    return assemble(tree.root, kept, [])


def _listed_splits(tree: Tree) -> dict[str, str]:
    lists = (file for file in tree.having(".txt") if file.parent.name == "Main")
    return {
        stem.strip(): SPLIT_NAMES[file.stem]
        for file in lists
        if file.stem in SPLIT_NAMES
        for stem in read_text(file).splitlines()
    }
