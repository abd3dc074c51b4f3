"""Label every object in some inputs."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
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
from seston.runs import decisions
from seston.runs.originals import reopen
from seston.runs.resume import Work, plan_work
from seston.runs.run import Run, is_run
from seston.runs.schema import PUBLIC_COLUMNS
from seston.runs.writer import Batch, writing_run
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
    """Each picture that could not be scored, with the reason."""
    notes: list[str]
    _pieces: list[pa.Table] | None = field(default=None, repr=False)

    def table(self) -> "pd.DataFrame":
        """The objects table, all in memory."""
        if self._pieces is not None:
            return pa.concat_tables(self._pieces).to_pandas()
        if self.path is None or not is_run(self.path):
            raise SestonError(f"The table is in {self.path}. Read it from there.")
        return pa.concat_tables(public_objects(Run(self.path))).to_pandas()


def classify(
    inputs: Inputs,
    model: PathLike | Model,
    output: PathLike | None = None,
    *,
    overwrite: bool = False,
    root: PathLike | None = None,
) -> Classified:
    """Classify folders, image files or an earlier run's objects.

    `output` is a run folder, a `.csv` or `.parquet` file, or None to keep the table in memory.
    Repeating a call resumes its run, and adds samples that are new or have changed. `root` says
    where the pictures of a run that is given as input have moved to.
    """
    model = load(model)
    target = None if output is None else Path(output)
    if target and is_table_path(target):
        check_table_target(target, PUBLIC_COLUMNS, overwrite)
    samples, earlier_run = _samples(as_paths(inputs), Path(root) if root else None)
    if target and not is_table_path(target):
        return _fill_run(target, samples, model, overwrite, earlier_run)
    with tempfile.TemporaryDirectory(prefix="seston-") as scratch:
        result = _fill_run(Path(scratch), samples, model, False, earlier_run)
        pieces = public_objects(Run(Path(scratch)))
        if target is None:
            return replace(result, path=None, _pieces=list(pieces))
        write_table(target, pieces)
        return replace(result, path=target)


def _samples(paths: list[Path], root: Path | None) -> tuple[list[Sample], Path | None]:
    """The samples to classify, and the run that they come from if they do."""
    runs = [path for path in paths if is_run(path)]
    if runs and len(paths) > 1:
        raise SestonError(f"{runs[0]} is a run. To label it again, give it as the only input.")
    if root and not runs:
        raise SestonError("--root says where a run's pictures have moved, but no input is a run.")
    if not runs:
        return find_samples(paths), None
    run = Run(runs[0])
    return [reopen(run, name, root) for name in run.samples], run.folder


def _fill_run(
    folder: Path, samples: list[Sample], model: Model, overwrite: bool, earlier_run: Path | None
) -> Classified:
    samples, notes = without_repeats(samples)
    description = {
        "name": model.name,
        "identity": model.card.identity,
        "method": model.card.method,
        "classes": model.classes,
        "extra_columns": model.card.extra_columns,
    }
    with writing_run(folder, description, overwrite) as writer:
        if earlier_run:
            decisions.inherit(folder, earlier_run)
        work, repeats = plan_work(Run(folder), samples)
        for item in work:
            writer.announce(item.sample, item.stamp, item.begins)
        writer.commit()
        new_objects = 0
        with progress("Classifying", sum(len(w.sample) - w.done for w in work)) as advance:
            for batch in ordered_map(partial(_score, model), _tasks(work)):
                writer.add(batch)
                new_objects += len(batch.objects)
                advance(len(batch.objects) + len(batch.unreadable))
    stored = Run(folder).samples.values()
    return Classified(
        path=folder,
        samples=len(stored),
        objects=sum(sample.scored for sample in stored),
        new_objects=new_objects,
        unreadable=[line for sample in stored for line in sample.unreadable_lines()],
        notes=notes + repeats,
    )


def _tasks(work: list[Work]) -> Iterator[tuple[Sample, list[Object]]]:
    for item in work:
        for objects in batched(islice(item.sample.objects(), item.done, None), PICTURES_PER_TASK):
            yield item.sample, objects


def _score(model: Model, task: tuple[Sample, list[Object]]) -> Batch:
    sample, objects = task
    scored = model.score([item.read for item in objects], sample.facts.microns_per_pixel)
    return Batch(
        sample,
        scored.readable(objects),
        scored.probabilities,
        scored.extras,
        scored.shapes,
        scored.hashes,
        {objects[position].name: reason for position, reason in scored.unreadable.items()},
    )
