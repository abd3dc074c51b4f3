"""A folder of pictures per label, ready to sort or to train on."""

import shutil
from functools import partial
from itertools import chain, count
from pathlib import Path

import numpy as np
from PIL import Image

from seston.common.names import safe_name
from seston.common.outputs import OutputFolder
from seston.common.progress import progress
from seston.exports.request import Exported, Request
from seston.runs.originals import Originals
from seston.runs.overrides import Overrides
from seston.sources.pictures import Reader


def write_folders(request: Request) -> Exported:
    run = request.run
    originals, overrides = Originals(run, request.root), Overrides(run.folder)
    total = sum(sample.scored for sample in run.samples.values())
    pieces = map(overrides.apply, run.objects(Overrides.COLUMNS))
    output = OutputFolder(request.target, "sorted pictures", request.overwrite)
    with output.staging() as staged, progress("Exporting", total) as advance:
        for row, item, pixels in originals.each(pieces):
            advance(1)
            folder = staged / safe_name(row["label"])
            save_picture(folder, row["sample"], item.name, item.file, partial(np.asarray, pixels))
    return Exported(request.target, total - len(originals.problems), originals.problems)


def save_picture(folder: Path, sample: str, name: str, file: str | None, read: Reader) -> Path:
    """A picture that has a file of its own is copied unchanged."""
    folder.mkdir(exist_ok=True)
    if file:
        return shutil.copyfile(file, _free_path(folder, sample, name))
    Image.fromarray(read()).save(path := _free_path(folder, sample, f"{name}.png"))
    return path


def _free_path(folder: Path, sample: str, name: str) -> Path:
    """Keep the object's name, and put its sample's in front only when it is taken."""
    prefix = sample.replace("/", "_")
    names = chain([name, f"{prefix}_{name}"], (f"{prefix}_{n}_{name}" for n in count(2)))
    return next(path for name in names if not (path := folder / safe_name(name)).exists())
