"""Write a run in another format."""

from pathlib import Path

from seston.common.errors import unknown_choice
from seston.common.files import PathLike
from seston.exports import FORMATS
from seston.exports.request import Exported, Request
from seston.runs.run import Run


def export(
    run: PathLike,
    to: str,
    output: PathLike,
    *,
    overwrite: bool = False,
    root: PathLike | None = None,
) -> Exported:
    """Export as `csv` or `folders`. `root` says where the run's pictures have moved to."""
    if to.lower() not in FORMATS:
        raise unknown_choice("export format", to, FORMATS)
    request = Request(Run(Path(run)), Path(output), overwrite, Path(root) if root else None)
    return FORMATS[to.lower()](request)
