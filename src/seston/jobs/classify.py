"""Label every object in some inputs."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.tables import check_table_target, is_table_path, write_table
from seston.exports.table import public_objects
from seston.inference.model import Model, load
from seston.jobs.filling import Classified, Filling, described, matched_sheet
from seston.runs import store
from seston.runs.film_shelf import FilmShelf
from seston.runs.originals import reopen
from seston.runs.run import Run, is_run
from seston.runs.schema import PUBLIC_COLUMNS
from seston.runs.sheet import Sheet
from seston.runs.typed_table import Typed
from seston.runs.writer import writing_run
from seston.sources import Inputs, as_paths, find_samples
from seston.sources.films import FilmSample
from seston.sources.repeats import without_repeats
from seston.sources.sample import Sample


@dataclass(frozen=True)
class _Job:
    samples: list[Sample]
    model: Model
    sheet: Sheet
    measure: bool
    earlier_run: Run | None


def classify(
    inputs: Inputs,
    model: PathLike | Model,
    output: PathLike | None = None,
    *,
    samples: "Typed | None" = None,
    measure: bool = False,
    overwrite: bool = False,
    root: PathLike | None = None,
) -> Classified:
    """Classify folders, instrument files, images or an earlier run's objects.

    `output` is a run folder, a `.csv` or `.parquet` file, or None to keep the table in memory.
    Repeating a call resumes its run, and adds samples that are new or have changed. `root` says
    where the pictures of a run that is given as input have moved to. `samples` is a sample sheet,
    which the run keeps. `measure` adds sizes and biovolume.
    """
    model = load(model)
    target = None if output is None else Path(output)
    if target and is_table_path(target):
        check_table_target(target, PUBLIC_COLUMNS, overwrite)
    sheet = Sheet.read(samples)
    found, earlier_run = _samples(as_paths(inputs), Path(root) if root else None)
    job = _Job(found, model, sheet, measure, earlier_run)
    if target and not is_table_path(target):
        return _fill_run(target, job, overwrite)
    with tempfile.TemporaryDirectory(prefix="seston-") as scratch:
        result = _fill_run(Path(scratch), job, overwrite=False)
        pieces = public_objects(Run(Path(scratch)))
        if target is None:
            return replace(result, path=None, _pieces=list(pieces))
        write_table(target, pieces)
        return replace(result, path=target)


def _samples(paths: list[Path], root: Path | None) -> tuple[list[Sample], Run | None]:
    """The samples to classify, and the run that they come from if they do."""
    runs = [path for path in paths if is_run(path)]
    if runs and len(paths) > 1:
        raise SestonError(f"{runs[0]} is a run. To label it again, give it as the only input.")
    if root and not runs:
        raise SestonError("--root says where a run's pictures have moved, but no input is a run.")
    if not runs:
        return find_samples(paths), None
    run = Run(runs[0])
    return [reopen(run, name, root) for name in run.samples], run


def _fill_run(folder: Path, job: _Job, overwrite: bool) -> Classified:
    model, (samples, notes) = job.model, without_repeats(job.samples)
    sheet = matched_sheet(job.sheet, folder, [sample.name for sample in samples], overwrite)
    measures = job.measure or bool(job.earlier_run and job.earlier_run.is_measured)
    with writing_run(folder, described(model), overwrite, measures) as writer:
        if job.earlier_run:
            store.inherit(folder, job.earlier_run.folder)
        sheet.keep(folder)
        filling, shelf = Filling(folder, writer, model), FilmShelf(folder)
        filling.notes += notes
        filling.add([shelf.take(s) if isinstance(s, FilmSample) else s for s in samples])
    return filling.result()
