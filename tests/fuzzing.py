"""Sound files for each of our parsers, and ways to damage them."""

import json
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import instruments
import numpy as np
from helpers import encoded

import seston
from seston.datasets.boxes import read_boxed
from seston.datasets.descriptions import read_descriptions
from seston.datasets.labelled import read_labelled
from seston.evaluation.study import Study
from seston.exports.darwin_core.dataset import read_dataset
from seston.runs.sheet import Sheet
from seston.runs.taxa import Taxa
from seston.sources import find_samples
from seston.sources.pictures import UnreadablePicture, read_picture
from seston.training.recipe import load_recipe

_ODD_VALUES = [
    *("", " ", "0", "-1", "1e308", "1e-320", "9" * 30, "nan", "inf", "1,5", "1.2.3", "²", "水"),
    *("null", "true", "[]", "{}", "[[]]", '""', '"', "*", "..", "/", "\\", "\0", "\n", "\t", ";"),
    *("0001-01-01", "9999-12-31 23:59-23:00", "x" * 300),
]
_WORD = re.compile(rb'[\w.+-]+|"[^"\n]*"|\[[^][]*\]')
_PICTURE = np.random.default_rng(0).integers(0, 256, (20, 24, 3), np.uint8)


def damaged(content: bytes, random: Random) -> bytes:
    for _ in range(random.choice([1, 1, 2, 4])):
        start = random.randrange(len(content) + 1)
        stop, new = start + random.choice([0, 1, 1, 4, 40]), b""
        match random.randrange(8):
            case 0:
                stop = len(content)
            case 1:
                new = random.randbytes(stop - start)
            case 2:
                new = content[random.randrange(len(content) + 1) :][:80]
            case 3:
                pass
            case _ if words := list(_WORD.finditer(content)):
                start, stop = random.choice(words).span()
                new = random.choice([random.choice(_ODD_VALUES).encode(), random.choice(words)[0]])
        content = content[:start] + new + content[stop:]
    return content


class Parser(NamedTuple):
    write: Callable[[Path], object]
    read: Callable[[Path], object]
    spared: tuple[str, ...] = (".png",)
    """Endings of the files that are left whole."""

    def trials(self, folder: Path, seed: int):
        """Damage one file after another. Yield each, to be given to `attempt`."""
        shutil.rmtree(folder, ignore_errors=True)
        self.write(folder)
        self.read(folder)
        files = sorted(f for f in folder.rglob("*.*") if f.suffix not in self.spared)
        random = Random(seed)
        while True:
            sound = (file := random.choice(files)).read_bytes()
            file.write_bytes(damaged(sound, random))
            yield file
            file.write_bytes(sound)

    def attempt(self, folder: Path) -> bool:
        """Whether it was read. The only other right outcome is a clear error."""
        try:
            self.read(folder)
        except seston.SestonError:
            return False
        return True


def _files(contents):
    as_bytes = {name: c if isinstance(c, bytes) else c.encode() for name, c in contents.items()}
    return lambda folder: instruments.write_files(folder, as_bytes)


def _every_object(folder):
    for sample in find_samples(folder):
        assert sample.facts.volume_ml is None or 0 < sample.facts.volume_ml < np.inf
        for item in () if sample.failure else sample.objects():
            with suppress(UnreadablePicture):
                item.read()


def _ifcb(folder):
    pictures = instruments.grey(np.random.default_rng(0), 5)
    gps = {"gpsLatitude": 58.1, "gpsLongitude": 11.2, "gpsTimeFromFix": "May/06/2024 07:08:00"}
    instruments.write_bin(folder, pictures, header=gps | {"runSampleFast": 1, "RunFastFactor": 2})
    instruments.write_annotations(folder, ["a", None, "b", "a", None])
    overlapping = [(1, 0, 0), (1, 5, 5), (2, 0, 0)]
    instruments.write_bin(folder, pictures[:3], instruments.OLD_BIN, boxes=overlapping)


def _flowcam(folder):
    for name in ("listed", "exported"):
        instruments.write_flowcam(folder / name, [_PICTURE] * 4, classes={"a": [1], "b": [2, 3]})
    (folder / "exported/run.lst").unlink()


def _ecotaxa(folder):
    shared = {"object_date": 20240506, "object_time": 70809, "object_lat": 58.1, "object_lon": 11}
    shared |= {"object_depth_min": 0, "object_annotation_status": "validated", "img_rank": 0}
    zooscan = {"acq_instrument": "zooscan", "acq_sub_part": 4, "sample_tot_vol": 2, "acq_pixel": 5}
    scope = {"acq_imaged_volume": 1, "sample_total_volume": 9, "sample_dilution_factor": 0.5}
    scope |= {"sample_concentrated_sample_volume": 20, "sample_id": "t", "process_pixel": 0.7}
    files = instruments.ecotaxa_files([shared | zooscan, shared | scope] * 2, [_PICTURE] * 4)
    instruments.write_files(folder / "loose", files)
    instruments.write_zip(folder / "packed.zip", files)


def _each(read):
    return lambda folder: [read(file) for file in sorted(folder.glob("*.*"))]


def _sample_sheet(folder):
    sheet = Sheet.read(folder / "sheet.csv").matched_to(["cruise/a", "cruise/b", "film"])
    json.dumps(sheet.rows, allow_nan=False)
    sheet.given(["cruise/a", "cruise/b", "film"])


def _boxes(folder):
    return [read_boxed(kind) for kind in sorted(folder.iterdir())]


def _settings(folder):
    load_recipe("fast", folder / "recipe.toml")
    Study.read(folder / "study.toml")
    read_dataset(folder / "dataset.toml")
    read_descriptions(folder / "words.toml")
    read_descriptions(folder / "words.csv")


_PNG = encoded(_PICTURE, "PNG")
_COCO = {
    "images": [{"id": 1, "file_name": "a.png"}],
    "categories": [{"id": 1, "name": "fish"}],
    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [1, 2, 8, 9], "iscrowd": 0}],
}

PARSERS = {
    "ifcb": Parser(_ifcb, _every_object),
    "flowcam": Parser(_flowcam, _every_object, (".tif",)),
    "ecotaxa": Parser(_ecotaxa, _every_object),
    "pictures": Parser(
        _files({f"a.{k}": encoded(_PICTURE, k) for k in ("jpeg", "png", "tiff", "bmp", "webp")}),
        _each(read_picture),
        spared=(),
    ),
    "sample sheet": Parser(
        _files(
            {
                "sheet.csv": "sample,date,time,lat,lon,depth_m,imaged_ml,filtered_m3,dilution,"
                "pixels_per_micron,whole,setup,start_s,end_s,frame_left,gps_track\n"
                "a,2024-05-06,07:08,58 6.5 N,11.2,5,1.5,2,10,3.4,yes,,,,,\n"
                "*b,13/05/2024,0708,-3,4,0,2,,,,,,,,,track.csv\n"
                "film,,,,,,,,,,,transect,1:30,200,10%,track.gpx\n",
                "track.csv": "lat,lon\n58.1,11.2\n58.2,11.2\n",
                "track.gpx": '<gpx><trkpt lat="58.1" lon="11"/><trkpt lat="58.2" lon="11"/></gpx>',
            }
        ),
        _sample_sheet,
    ),
    "label tables": Parser(
        _files(
            {
                "taxa.csv": "label,becomes,living,aphia_id,cells_per_object,alert_per_l\n"
                "a,c,yes,,4,\nb,c,,,1,\nc,,,149151,,1000\nd,,no,,,\n",
                "labels.csv": "path,label,split,sample,microns_per_pixel\n"
                "a.png,x,train,s,1.5\na.png,y,test,t,2\n",
                "a.png": _PNG,
            }
        ),
        lambda folder: (Taxa.read(folder / "taxa.csv"), read_labelled(folder / "labels.csv")),
    ),
    "boxes": Parser(
        _files(
            dict.fromkeys(["yolo/a.png", "coco/a.png", "voc/a.png", "csiro/video_0/0.png"], _PNG)
            | {
                "yolo/a.txt": "0 0.5 0.5 0.2 0.3\n1 0.1 0.1 0.4 0.1 0.3 0.5\n",
                "yolo/data.yaml": "names:\n  0: fish\n  1: star\n",
                "coco/a.json": json.dumps(_COCO),
                "voc/a.xml": "<annotation><filename>a.png</filename><object><name>fish</name>"
                "<bndbox><xmin>1</xmin><ymin>2</ymin><xmax>9</xmax><ymax>8</ymax></bndbox>"
                "</object></annotation>",
                "csiro/train.csv": "video_id,sequence,video_frame,annotations\n"
                "0,1,0,\"[{'x': 1, 'y': 2, 'width': 8, 'height': 9}]\"\n",
            }
        ),
        _boxes,
    ),
    "settings": Parser(
        _files(
            {
                "recipe.toml": 'base = "photo"\ninput_size = 64\nzoom = 0.1\nbackbone = "x"\n'
                'orientations = "all"\n',
                "study.toml": 'seeds = [0, 1]\ndata = "d"\nbaseline = "a"\n[[variant]]\n'
                'name = "a"\nrecipe = "r.toml"\nsettings = { input_size = 64 }\n',
                "dataset.toml": 'title = "t"\nabstract = "a"\ncontact = "c"\ncitation = "c"\n'
                'media = "https://example.org/{sample}"\n',
                "words.toml": 'a = "round"\nb = "long"\n',
                "words.csv": "label,description\na,round\nb,long\n",
            }
        ),
        _settings,
    ),
}
