"""Label every object in some inputs."""

import tempfile
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from seston.common.devices import CPU
from seston.common.errors import SestonError, some
from seston.common.files import PathLike
from seston.common.progress import say, silenced
from seston.common.tables import check_table_target, is_table_path, write_table
from seston.counting.drift import drift_notes
from seston.exports.table import public_objects
from seston.inference.model import Model
from seston.jobs.cluster import connected
from seston.jobs.filling import Classified, Filling, described, matched_sheet
from seston.jobs.load import load_classifier
from seston.jobs.scorer import Scorer, Spread
from seston.jobs.watch import Watcher, follow
from seston.runs import store
from seston.runs.film_shelf import FilmShelf
from seston.runs.originals import reopen
from seston.runs.run import Run, is_run
from seston.runs.schema import PUBLIC_COLUMNS, REPORT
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
    spread: Spread


def classify(
    inputs: Inputs,
    model: PathLike | Model,
    output: PathLike | None = None,
    *,
    samples: Typed | None = None,
    measure: bool = False,
    careful: bool = False,
    overwrite: bool = False,
    root: PathLike | None = None,
    watch: bool = False,
    cluster: str | None = None,
    device: str = "auto",
) -> Classified:
    """Classify folders, instrument files, images or an earlier run's objects.

    `output` is a run folder, a `.csv` or `.parquet` file, or None to keep the table in memory.
    Repeating a call resumes its run, and adds samples that are new or have changed. `root` says
    where the pictures of a run that is given as input have moved to. `samples` is a sample sheet,
    which the run keeps. `measure` adds sizes and biovolume. `careful` spends more time on
    doubtful objects.

    `watch` follows the folders until Ctrl-C, and keeps the counts fresh. `cluster` is a Dask
    scheduler's address, or `local`. `device` is `auto`, `cpu`, `cuda` or `mps`.
    """
    if cluster and device.lower() not in ("auto", CPU):
        raise SestonError("Dask workers use their processors. Give --cluster or --device.")
    model = load_classifier(model, CPU if cluster else device)
    model = model.careful() if careful else model
    paths, target = as_paths(inputs), None if output is None else Path(output)
    if watch and (target is None or is_table_path(target) or root):
        raise SestonError("--watch fills a run from folders. Give a run folder with -o.")
    if target and is_table_path(target):
        check_table_target(target, PUBLIC_COLUMNS, overwrite)
    sheet, watcher = Sheet.read(samples), Watcher(paths) if watch else None
    found, earlier_run = ([], None) if watch else _samples(paths, Path(root) if root else None)
    with connected(cluster) if cluster else nullcontext(Scorer.on_threads) as spread:
        job = _Job(found, model, sheet, measure, earlier_run, spread)
        if target and not is_table_path(target):
            return _fill_run(target, job, overwrite, watcher)
        return _fill_table(target, job)


def _fill_table(target: Path | None, job: _Job) -> Classified:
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


def _fill_run(
    folder: Path, job: _Job, overwrite: bool, watcher: Watcher | None = None
) -> Classified:
    model, (samples, notes) = job.model, without_repeats(job.samples)
    names = [sample.name for sample in samples]
    sheet = job.sheet if watcher else matched_sheet(job.sheet, folder, names, overwrite)
    measures = job.measure or bool(job.earlier_run and job.earlier_run.is_measured)
    with writing_run(folder, described(model), overwrite, measures) as writer:
        if job.earlier_run:
            store.inherit(folder, job.earlier_run.folder)
        sheet.keep(folder)
        filling, shelf = Filling(folder, writer, model, job.spread), FilmShelf(folder)
        filling.notes += notes
        filling.add([shelf.take(s) if isinstance(s, FilmSample) else s for s in samples])
        if watcher:
            _watch(watcher, folder, filling)
    return filling.result()


def _watch(watcher: Watcher, folder: Path, filling: Filling) -> None:
    from seston.jobs.count import count

    def add(samples: list[Sample]) -> None:
        before = filling.new_objects
        filling.add(without_repeats(samples)[0])
        if added := filling.new_objects - before:
            names = [sample.name for sample in samples]
            stored = [own for own in map(Run(folder).samples.get, names) if own]
            say(f"{datetime.now():%Y-%m-%d %H:%M:%S} Classified {added:,} in {some(names, 3)}.")
            filling.notes += drift_notes(stored) + [n for s in stored for n in s.unreadable_lines()]
        while filling.notes:
            say(filling.notes.pop(0))

    def refresh() -> None:
        with silenced():
            count(folder)

    say(f"Watching. {folder / REPORT} is kept fresh. Press Ctrl-C to stop.")
    with suppress(KeyboardInterrupt):
        follow(watcher, add, refresh)
