import json

import pytest
from helpers import encoded
from instruments import write_files
from PIL import Image

from seston import SestonError
from seston.datasets.boxes import read_boxed

PICTURE = encoded(Image.new("RGB", (200, 100)), "JPEG")


def yolo(line="1 0.2 0.5 0.2 0.6"):
    return {
        "data.yaml": b"train: ../train/images\nnames:\n  0: no\n  1: starfish\n",
        "train/images/1.jpg": PICTURE,
        "train/labels/1.txt": f"\n{line}\r\n".encode(),
        "valid/images/2.jpg": PICTURE,
    }


def coco(box=(20, 20, 40, 60), category=7):
    def listing(name, boxes):
        images, categories = [{"id": 5, "file_name": name}], [{"id": 7, "name": "starfish"}]
        return json.dumps(
            {"images": images, "categories": categories, "annotations": boxes}
        ).encode()

    boxes = [{"image_id": 5, "category_id": category, "bbox": box}]
    return {
        "annotations/instances_train2017.json": listing("1.jpg", boxes),
        "annotations/instances_val2017.json": listing("C:\\old\\1.jpg", []),
        "train2017/1.jpg": PICTURE,
        "val2017/1.jpg": PICTURE,
    }


def voc(xmax=60):
    box = f"<xmin>21</xmin><ymin>21</ymin><xmax>{xmax}</xmax><ymax>80</ymax>"
    text = f"<annotation><object><name>starfish</name><bndbox>{box}</bndbox></object></annotation>"
    return {
        "Annotations/1.xml": text.encode(),
        "ImageSets/Main/train.txt": b"1\n",
        "ImageSets/Main/val.txt": b"2\n",
        "JPEGImages/1.jpg": PICTURE,
        "JPEGImages/2.jpg": PICTURE,
    }


def csiro(box="{'x': 20, 'y': 20, 'width': 40, 'height': 60}"):
    header = "video_id,sequence,video_frame,sequence_frame,image_id,annotations"
    return {
        "train.csv": f'{header}\n0,40,1,0,0-1,"[{box}]"\n0,41,2,0,0-2,[]\n'.encode(),
        "train_images/video_0/1.jpg": PICTURE,
        "train_images/video_0/2.jpg": PICTURE,
    }


@pytest.mark.parametrize(
    "files", [yolo(), yolo("1 0.1 0.2 0.3 0.2 0.2 0.8"), coco(), voc(), csiro()]
)
def test_each_format_gives_the_same_box_and_keeps_the_empty_image(tmp_path, files):
    boxed = read_boxed(write_files(tmp_path, files))
    assert boxed.classes == ["starfish"]
    assert [b.ravel().tolist() for b in boxed.boxes] == [pytest.approx([0, 0.1, 0.2, 0.3, 0.8]), []]
    assert boxed.table["split"].tolist() == ["train", "val"] or boxed.table["sample"].tolist() == [
        "40",
        "41",
    ]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (yolo("1 40 50 40 60"), r"1\.txt, row 2: the box lies outside"),
        (yolo("2 0.2 0.5 0.2 0.6"), "row 2: the box has the class '2'"),
        (yolo("1 0.2 0.5 0.2"), "row 2: the box should be five numbers"),
        (yolo("1 0.2 0.5 nan 0.6"), "row 2: .* not made of numbers"),
        (yolo() | {"train/labels/9.txt": b"0 0.5 0.5 0.1 0.1"}, r"no image: .*9\.txt"),
        (coco(box=[20, 20, -4, 60]), r"train2017\.json, annotation 1: the box has a negative"),
        ({"a.json": b'{"images": [], "categories": [], "annotations": "x"}'}, "not COCO's"),
        (coco(category=8), "annotation 1: .* not listed"),
        (voc(xmax=""), r"1\.xml, object 1"),
        (csiro("{'x': 20}"), r"train\.csv, row 2"),
    ],
)
def test_a_bad_box_is_named_by_file_and_row(tmp_path, files, cause):
    with pytest.raises(SestonError, match=cause):
        read_boxed(write_files(tmp_path, files))


def test_class_folders_with_notes_and_licences_have_no_boxes(tmp_path):
    files = {"egg/1.jpg": PICTURE, "egg/1.txt": b"Seen in May.", "about.json": b"{}"}
    assert read_boxed(write_files(tmp_path, files)) is None
