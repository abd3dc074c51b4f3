"""A folder of pictures per label, ready to sort or to train on."""

import shutil
from itertools import chain, count
from pathlib import Path

from PIL import Image

from seston.common.names import safe_name
from seston.common.outputs import OutputFolder
from seston.common.progress import progress
from seston.exports.request import Exported, Request
from seston.runs.decisions import Overrides
from seston.runs.originals import Originals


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
            folder.mkdir(exist_ok=True)
            if item.file:
                shutil.copyfile(item.file, _free_path(folder, row["sample"], item.name))
            else:
                Image.fromarray(pixels).save(_free_path(folder, row["sample"], f"{item.name}.png"))
    return Exported(request.target, total - len(originals.problems), originals.problems)


def _free_path(folder: Path, sample: str, name: str) -> Path:
    """Keep the object's name, and put its sample's in front only when it is taken."""
    prefix = sample.replace("/", "_")
    names = chain([name, f"{prefix}_{name}"], (f"{prefix}_{n}_{name}" for n in count(2)))
    return next(path for name in names if not (path := folder / safe_name(name)).exists())
