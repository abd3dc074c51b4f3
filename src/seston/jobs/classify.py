"""Label every object in some inputs."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from seston.common.errors import SestonError
from seston.common.files import PathLike
from seston.common.parallel import batched, ordered_map
from seston.common.progress import progress
from seston.common.tables import check_table_target, is_table_path, write_table
from seston.exports.table import public_objects
from seston.inference.model import PICTURES_PER_TASK, Model, load
from seston.jobs.scorer import Scorer
from seston.runs import store
from seston.runs.originals import reopen
from seston.runs.resume import Work, plan_work
from seston.runs.run import Run, is_run
from seston.runs.schema import PUBLIC_COLUMNS
from seston.runs.sheet import Sheet
from seston.runs.typed_table import Typed
from seston.runs.writer import writing_run
from seston.sources import Inputs, as_paths, find_samples
from seston.sources.repeats import without_repeats
from seston.sources.sample import Object, Sample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Classified:
    path: Path | None
    samples: int
    objects: int
    """How many objects the output holds, from this call and earlier ones."""
    new_objects: int
    unreadable: list[str]
    """Each sample or picture that could not be scored, with the reason."""
    notes: list[str]
    _pieces: list[pa.Table] | None = field(default=None, repr=False)

    def table(self) -> "pd.DataFrame":
        """The objects table, all in memory."""
        if self._pieces is not None:
            return pa.concat_tables(self._pieces).to_pandas()
        if self.path is None or not is_run(self.path):
            raise SestonError(f"The table is in {self.path}. Read it from there.")
        return pa.concat_tables(public_objects(Run(self.path))).to_pandas()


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
    earlier_names = (
        Run(folder).samples if job.sheet.rows and is_run(folder) and not overwrite else {}
    )
    sheet = job.sheet.matched_to({*earlier_names, *(sample.name for sample in samples)})
    description = {
        "name": model.name,
        "path": str(model.folder.absolute()),
        "identity": model.card.identity,
        "method": model.card.method,
        "classes": model.classes,
        "extra_columns": model.card.extra_columns,
    }
    measures = job.measure or bool(job.earlier_run and job.earlier_run.is_measured)
    with writing_run(folder, description, overwrite, measures) as writer:
        if job.earlier_run:
            store.inherit(folder, job.earlier_run.folder)
        sheet.keep(folder)
        run = Run(folder)
        scorer = Scorer(model, Sheet.stored(folder), samples, run.is_measured)
        work, repeats = plan_work(run, samples, scorer.stamp)
        for item in work:
            writer.announce(item.sample, item.stamp, item.begins)
        writer.commit()
        new_objects = 0
        with progress("Classifying", sum(item.left for item in work)) as advance:
            for batch in ordered_map(scorer.score, _tasks(work)):
                writer.add(batch)
                new_objects += len(batch.objects)
                advance(len(batch.objects) + len(batch.unreadable))
    notes += [
        f"{w.sample.name}: {r}" for w in work for r in w.sample.remarks if r != w.sample.failure
    ]
    stored = [sample for sample in Run(folder).samples.values() if not sample.left_out]
    return Classified(
        path=folder,
        samples=len(stored),
        objects=sum(sample.scored for sample in stored),
        new_objects=new_objects,
        unreadable=[line for sample in stored for line in sample.unreadable_lines()],
        notes=notes + repeats + scorer.cautions(),
    )


def _tasks(work: list[Work]) -> Iterator[tuple[Sample, list[Object]]]:
    for item in (item for item in work if item.left):
        for objects in batched(islice(item.sample.objects(), item.done, None), PICTURES_PER_TASK):
            yield item.sample, objects
