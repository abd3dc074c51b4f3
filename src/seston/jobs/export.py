"""Write a run in another format."""

from pathlib import Path

from seston.common.errors import unknown_choice
from seston.common.files import PathLike
from seston.common.outputs import check_writable
from seston.exports import FORMATS, writer
from seston.exports.request import Exported, Request
from seston.jobs.describe import described_run
from seston.runs.typed_table import Typed


def export(
    run: PathLike,
    to: str,
    output: PathLike,
    *,
    samples: Typed | None = None,
    taxa: Typed | None = None,
    metadata: PathLike | None = None,
    model: PathLike | None = None,
    root: PathLike | None = None,
    overwrite: bool = False,
) -> Exported:
    """Export as `csv`, `folders`, `ecotaxa`, `ifcb-h5`, `dwca`, `coco`, `mot` or `video`.

    `samples` and `taxa` are as in `count`. `metadata` is a TOML file that describes a `dwca` data
    set. `model` and `root` say where the run's model and pictures have moved to.
    """
    if to.lower() not in FORMATS:
        raise unknown_choice("export format", to, FORMATS)
    check_writable(Path(output))
    paths = (Path(path) if path else None for path in (root, model, metadata))
    opened = described_run(Path(run), samples, taxa)
    return writer(to.lower())(Request(opened, Path(output), overwrite, *paths))
