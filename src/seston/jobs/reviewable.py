"""Make a run of any data, since a run is where decisions are kept."""

from pathlib import Path

from seston.common.errors import SestonError, some
from seston.common.progress import say
from seston.datasets.boxes import read_boxed
from seston.datasets.boxes.boxed import BoxedSet
from seston.datasets.labelled import LISTING, read_labelled
from seston.datasets.labelled_set import LabelledSet
from seston.jobs.filling import Filling
from seston.runs.decisions import FROM_SOURCE
from seston.runs.frame_decisions import FrameDecision, append_frames, frame_decisions
from seston.runs.reasons import UNCLASSIFIED
from seston.runs.run import Run, is_run
from seston.runs.schema import beside
from seston.runs.store import connected
from seston.runs.writer import writing_run
from seston.sources import find_samples
from seston.sources.folders import FolderSample, as_text
from seston.sources.listed import ListedSample
from seston.sources.pictures import hash_text
from seston.sources.repeats import without_repeats
from seston.sources.sample import Sample

NO_MODEL = {
    "name": "none",
    "path": "",
    "identity": "none",
    "method": "none",
    "classes": [UNCLASSIFIED],
    "extra_columns": [],
}


def as_run(data: Path, output: Path | None, unlabelled: bool) -> Path:
    if is_run(data):
        return data
    folder = output or beside(data)
    if is_run(folder):
        formats = {sample.format for sample in Run(folder).samples.values()}
        if unlabelled and ListedSample.format in formats:
            raise SestonError(
                f"{folder} holds these images as a labelled set. Give another with -o."
            )
        unlabelled |= FolderSample.format in formats
    if not unlabelled and (source := read_boxed(data) or _as_classes(data)):
        index_set(folder, source)
    elif lost := index_samples(folder, find_samples(data)):
        say(f"These could not be read: {some(lost)}.")
    return folder


def _as_classes(data: Path) -> LabelledSet | None:
    """Instruments' files are read whole, with or without labels, and so is a single folder."""
    if data.suffix.lower() in (".csv", ".xlsx", ".parquet") or (data / LISTING).exists():
        return read_labelled(data)
    samples = find_samples(data)
    if len(samples) < 2 or not all(isinstance(sample, FolderSample) for sample in samples):
        return None
    say(f"The folders in {data} are taken as classes. If they are samples, add --unlabelled.")
    return read_labelled(data)


def index_samples(folder: Path, samples: list[Sample], overwrite: bool = False) -> list[str]:
    """Return what could not be read."""
    with writing_run(folder, NO_MODEL, overwrite, measure=False) as writer:
        (filling := Filling(folder, writer, None)).add(without_repeats(samples)[0])
    return filling.result().unreadable


def index_set(
    folder: Path, data: LabelledSet | BoxedSet, overwrite: bool = False
) -> list[tuple[str, str]]:
    """Its labels enter as decisions. Return each row's sample and object in the run."""
    if isinstance(data, LabelledSet) and data.objects:
        index_samples(folder, data.samples, overwrite)
        return list(zip(data.table["sample"], data.objects, strict=True))
    root = Path(data.name) if Path(data.name).is_dir() else Path(data.name).parent
    paths = [
        Path(f).relative_to(root).as_posix() if Path(f).is_relative_to(root) else f
        for f in data.files
    ]
    table = data.table.assign(
        file=paths, sample=data.table["sample"].replace("", root.absolute().name)
    )
    if isinstance(data, BoxedSet):
        table["label"] = ""
    groups = table.groupby("sample", sort=False)
    samples: list[Sample] = [
        ListedSample.of(name, root, dict(zip(own["file"], own["label"], strict=True)))
        for name, own in groups
    ]
    index_samples(folder, samples, overwrite or _is_an_earlier_listing(folder, samples))
    keys = list(zip(table["sample"], map(as_text, paths), strict=True))
    if isinstance(data, BoxedSet):
        _record_boxes(folder, data, keys)
    return keys


def _is_an_earlier_listing(folder: Path, samples: list[Sample]) -> bool:
    """Whether the run is of this same set, before it gained or lost files. Decisions stay."""
    if not is_run(folder) or (run := Run(folder)).settings["model"] != NO_MODEL:
        return False
    stored = run.samples.values()
    is_same_set = all((s.format, s.root) == (ListedSample.format, samples[0].root) for s in stored)
    return is_same_set and {s.source for s in stored} != {s.source for s in samples}


def _record_boxes(folder: Path, boxed: BoxedSet, keys: list[tuple[str, str]]) -> None:
    """Only on frames that have no decision yet, so that corrections stand."""
    pieces = Run(folder).objects(["sample", "object", "picture_hash"])
    hashes = {(r["sample"], r["object"]): r["picture_hash"] for p in pieces for r in p.to_pylist()}
    decisions = [
        FrameDecision(
            *key,
            hash_text(hashes[key]),
            str(Path(file).absolute()),
            [
                (boxed.classes[int(at)], x, y, right, bottom)
                for at, x, y, right, bottom in boxes.tolist()
            ],
        )
        for key, file, boxes in zip(keys, boxed.files, boxed.boxes, strict=True)
        if key in hashes
    ]
    with connected(folder) as store, store:
        known = frame_decisions(store)
        append_frames(store, (d for d in decisions if d[:3] not in known), "", FROM_SOURCE)
